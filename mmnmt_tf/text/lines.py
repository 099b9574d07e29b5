"""The one reader of users' text files."""

import codecs
import gzip
import io
import re
import select
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from mmnmt_tf.errors import InputError

STANDARD_INPUT = "standard input"
MAX_LINE_BYTES = 1_000_000
MAX_LINES = 20_000_000
_PAUSE_SECONDS = 0.02
# Undecodable bytes become lone surrogates, so that their line can be named. UTF-16 shows as NULs.
NOT_TEXT = re.compile("[\x00\ud800-\udfff]")
_NOT_PRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def read_lines(path: Path | None) -> list[str]:
    """The lines of a UTF-8 file, a `.gz` of one, or standard input."""
    return checked_text((line for line in unchecked_lines(path) if line is not None), str(path or STANDARD_INPUT))


def unchecked_lines(path: Path | None) -> Iterator[str | None]:
    """Each line as soon as it has arrived, and None whenever a pipe pauses."""
    origin, number = str(path or STANDARD_INPUT), 0
    with opened(path, "rb") as file:
        for content in _split(file):
            if content is None:
                yield None
                continue
            number += 1
            if len(content) > MAX_LINE_BYTES:
                problem = f"this is over the limit of {MAX_LINE_BYTES:,} bytes. Put one sentence on each line"
                raise InputError(f"{origin}, line {number}: {problem}.")
            if number > MAX_LINES:
                raise InputError(f"{origin} is over the limit of {MAX_LINES:,} lines. Split it.")
            yield content.decode("utf-8-sig", errors="surrogateescape").rstrip("\r").replace("\r", " ")


@contextmanager
def opened(path: Path | None, mode: str, **options: str) -> Iterator[Any]:
    """A file, a `.gz` of one, or the bytes of standard input."""
    opener: Any = gzip.open if path and path.suffix.lower() == ".gz" else open
    try:
        with opener(path, mode, **options) if path else nullcontext(sys.stdin.buffer) as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again, or rename it.") from None
    except OSError as error:
        raise InputError(f"{path or STANDARD_INPUT}: {error.strerror}. Check the path.") from None


def _split(file: Any) -> Iterator[bytes | None]:
    """LF ends a line. So does CR, but only in a file whose start has no LF, as old Macs wrote them."""
    rest, end = b"", None
    while len(rest) <= MAX_LINE_BYTES:
        if _would_wait(file):
            yield None
        block = file.read1(1 << 16)
        rest += block
        if end is None and (b"\n" in block or not block or len(rest) > MAX_LINE_BYTES):
            end = b"\n" if b"\n" in block else b"\r"
        if end:
            *lines, rest = rest.split(end)
            yield from lines
        if not block:
            break
    if rest.removeprefix(codecs.BOM_UTF8):
        yield rest


def _would_wait(file: Any) -> bool:
    try:
        return not select.select([file], [], [], _PAUSE_SECONDS)[0]
    except io.UnsupportedOperation:  # a stream in memory
        return False


def checked_line(line: object, place: str) -> str:
    if not isinstance(line, str):
        raise InputError(f'{place}: this is {line!r:.40}, not text. Give a string, or "" for a blank.')
    if NOT_TEXT.search(line):
        raise InputError(f"{place}: this is not UTF-8 text. Save it as UTF-8.")
    return line


def printable(text: str) -> str:
    """With line breaks and a terminal's commands spelt out, so that a user's text stays text in a log."""
    return _NOT_PRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def checked_text(lines: Iterable[object], origin: str) -> list[str]:
    return [checked_line(line, f"{origin}, line {number}") for number, line in enumerate(lines, 1)]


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
