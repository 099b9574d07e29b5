"""The one reader of users' text files."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Mapping, Sized
from pathlib import Path

from mmnmt_tf.errors import InputError

STANDARD_INPUT = "standard input"
# Undecodable bytes become lone surrogates, so that their line can be named. UTF-16 shows as NULs.
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


def read_lines(path: Path | None) -> list[str]:
    """The lines of a UTF-8 file, a `.gz` of one, or standard input. Only LF, CRLF and CR end a line."""
    try:
        content = sys.stdin.buffer.read() if path is None else path.read_bytes()
        if path is not None and path.suffix.lower() == ".gz":
            content = gzip.decompress(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Copy it again, or rename it.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="surrogateescape")
    return checked_text([line.removesuffix("\n") for line in text], str(path or STANDARD_INPUT))


def checked_text(lines: list[str], origin: str) -> list[str]:
    for number, line in enumerate(lines, 1):
        if _NOT_TEXT.search(line):
            raise InputError(f"{origin}, line {number}: this is not UTF-8 text. Save it as UTF-8.")
    return lines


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
