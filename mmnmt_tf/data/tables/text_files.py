"""Reading and writing a text table so that each of its bytes comes back."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import MAX_LINE_BYTES

BYTE_ORDER_MARK = "\ufeff"


def lines_with_ends(path: Path) -> Iterator[str]:
    """Bytes that are not UTF-8 pass, to be named by row, and to be written back."""
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"{path}, line {number}: this is over the limit of {MAX_LINE_BYTES:,} bytes.")
            if number == 1 and "\0" in line:
                raise InputError(f"{path}, line 1: this is not UTF-8 text. Save it as CSV UTF-8, or as .xlsx.")
            yield line


def without_end(line: str) -> str:
    return line.rstrip("\r\n")


@contextmanager
def output(out: Path | None) -> Iterator[IO[bytes]]:
    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        yield file


def write_now(file: IO[bytes], text: str) -> None:
    file.write(text.encode(errors="surrogateescape"))
    file.flush()
