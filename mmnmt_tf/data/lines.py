"""The one reader of users' text files."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from mmnmt_tf.errors import InputError

STANDARD_INPUT = "standard input"
MAX_LINE_BYTES = 1_000_000
MAX_LINES = 20_000_000
# Undecodable bytes become lone surrogates, so that their line can be named. UTF-16 shows as NULs.
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


def read_lines(path: Path | None) -> list[str]:
    return list(stream_lines(path))


def stream_lines(path: Path | None) -> Iterator[str]:
    """The lines of a UTF-8 file, a `.gz` of one, or standard input, each as soon as it has arrived."""
    origin = str(path or STANDARD_INPUT)
    opener: Any = gzip.open if path and path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") if path else nullcontext(sys.stdin.buffer) as file:
            for number, content in enumerate(_split(file), 1):
                if len(content) > MAX_LINE_BYTES:
                    problem = f"this is over the limit of {MAX_LINE_BYTES:,} bytes. Put one sentence on each line"
                    raise InputError(f"{origin}, line {number}: {problem}.")
                if number > MAX_LINES:
                    raise InputError(f"{origin} is over the limit of {MAX_LINES:,} lines. Split it.")
                line = content.decode("utf-8-sig", errors="surrogateescape").rstrip("\r\n").replace("\r", " ")
                yield checked_line(line, origin, number)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again, or rename it.") from None
    except OSError as error:
        raise InputError(f"{origin}: {error.strerror}. Check the path.") from None


def _split(file: IO[bytes]) -> Iterator[bytes]:
    """LF ends a line. So does CR, but only in a file that starts without any LF, as old Macs wrote them."""
    start = file.readline(MAX_LINE_BYTES + 1)
    if b"\n" in start or b"\r" not in start:
        if start.removeprefix(b"\xef\xbb\xbf"):
            yield start
        yield from iter(lambda: file.readline(MAX_LINE_BYTES + 1), b"")
        return
    rest = b""
    while start and len(rest) <= MAX_LINE_BYTES:
        *lines, rest = (rest + start).split(b"\r")
        yield from lines
        start = file.read(MAX_LINE_BYTES)
    if rest:
        yield rest


def checked_line(line: object, origin: str, number: int) -> str:
    if not isinstance(line, str):
        raise InputError(f'{origin}, line {number}: this is {line!r:.40}, not text. Give a string, or "" for a blank.')
    if _NOT_TEXT.search(line):
        raise InputError(f"{origin}, line {number}: this is not UTF-8 text. Save it as UTF-8.")
    return line


def checked_text(lines: Iterable[object], origin: str) -> list[str]:
    return [checked_line(line, origin, number) for number, line in enumerate(lines, 1)]


def align_files(files: Mapping[str, Sized]) -> None:
    """Cut off, in place, the blank lines that follow the files' last example. Refuse any other difference in length."""
    examples = max(map(_without_blank_end, files.values()))
    if any(len(entries) < examples for entries in files.values()):
        check_aligned({name: len(entries) for name, entries in files.items()})
    for entries in files.values():
        if isinstance(entries, list):
            del entries[examples:]


def _without_blank_end(entries: Sized) -> int:
    if not isinstance(entries, list):
        return len(entries)
    return max((number for number, entry in enumerate(entries, 1) if str(entry or "").strip()), default=0)


def check_aligned(counts: Mapping[str, int]) -> None:
    """Refuse files that should have one entry for each sentence and do not."""
    if len(set(counts.values())) > 1:
        listing = "".join(f"\n  {count:>9,}  {name}" for name, count in counts.items())
        raise InputError(f"These differ in length. Give each one line, or one row, for each sentence:{listing}")
