"""Reading a text table so that each of its characters comes back."""

from collections.abc import Iterator
from pathlib import Path

from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import MAX_LINE_BYTES, NOT_TEXT, opened

BYTE_ORDER_MARK = "\ufeff"


class WrongEncoding(InputError):
    def __init__(self, place: str, encoding: str | None) -> None:
        self.place = place
        super().__init__(
            f"{place}: this is not {encoding or 'UTF-8'} text. Name the table's encoding with --encoding (in a config, "
            'data.encoding): windows-1252 for Excel\'s "CSV" in western Europe and America, or utf-16 for its '
            '"Unicode Text". Or save it as CSV UTF-8, or as .xlsx.'
        )


def lines_with_ends(path: Path, encoding: str | None) -> Iterator[str]:
    check_encoding(encoding, path)
    try:
        # A byte that does not fit becomes a lone surrogate, so that its line can be named.
        with opened(path, "rt", encoding=encoding or "utf-8", errors="surrogateescape", newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), ""), 1):
                if NOT_TEXT.search(line):
                    raise WrongEncoding(f"{path}, line {number}", encoding)
                if number == 1 and line.startswith("ï»¿"):  # UTF-8's byte-order mark, misread
                    raise InputError(f"{path}, line 1: this is UTF-8 text, not {encoding}. Leave out --encoding.")
                if len(line) > MAX_LINE_BYTES:
                    limit = f"the limit of {MAX_LINE_BYTES:,} characters"
                    raise InputError(f"{path}, line {number}: this is over {limit}. Shorten its longest cell.")
                yield line
    except UnicodeError:
        raise WrongEncoding(str(path), encoding) from None


def check_encoding(encoding: str | None, path: Path) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"{path}: there is no encoding {encoding}. Name one such as windows-1252 or utf-16.") from None


def without_end(line: str) -> str:
    return line.rstrip("\r\n")
