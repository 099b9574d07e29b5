"""CSV and TSV. A row is written again as the text that it was, with our cells after it."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.data.tables.base import (
    HEADER_WITHIN,
    Columns,
    Record,
    Result,
    Table,
    Writer,
    added_names,
    missing_column,
    record_of,
    same_name,
)
from mmnmt_tf.data.tables.text_files import BYTE_ORDER_MARK, lines_with_ends, output, without_end, write_now

_DELIMITERS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@")


class _Row(NamedTuple):
    number: int
    text: str  # with its line end
    cells: list[str]
    quotes_match: bool


class DelimitedTable(Table):
    def __init__(self, path: Path, columns: Columns) -> None:
        lines = lines_with_ends(path)
        start = list(itertools.islice(lines, 2 * HEADER_WITHIN)) or [""]
        self._mark = BYTE_ORDER_MARK if start[0].startswith(BYTE_ORDER_MARK) else ""
        start[0] = start[0].removeprefix(BYTE_ORDER_MARK)
        self._delimiter, self._header = _find_header(start, columns.source, path)
        self._title = "".join(start[: self._header.number - 1])
        self._places = columns.places(self._header.cells, f"{path}, line {self._header.number}")
        self._end = self._header.text.removeprefix(without_end(self._header.text)) or "\n"
        # A table of one column has no delimiter, and a program that saves one need not quote its commas.
        splitting = self._delimiter if len(self._header.cells) > 1 else "\x1f"
        rows = _rows(itertools.chain(start, lines), splitting)
        self._rows = (row for row in rows if row.number > self._header.number)

    def records(self) -> Iterator[Record]:
        width = len(self._header.cells)
        for row in self._rows:
            record = record_of(row.number, row, row.cells, self._places)
            if not row.quotes_match and self._delimiter != "\t" and width > 1:  # a TSV often has no quoting at all
                fault = 'a quotation mark is out of place. Put the cell in "…", and double each " inside it.'
                record = record._replace(fault=fault)
            elif any(cell.strip() for cell in row.cells[width:]):
                fix = f'Put a cell that holds {self._delimiter!r} in "…".'
                fault = f"this has {len(row.cells)} cells, and the header {width}. {fix}"
                record = record._replace(fault=fault)
            yield record

    @contextmanager
    def writing(self, out: Path | None) -> Iterator[Writer]:
        def write(rows: Iterable[tuple[Record, Result]]) -> None:
            write_now(file, "".join(self._line(record.kept, _cells(result)) for record, result in rows))

        with output(out) as file:
            write_now(file, self._mark + self._title + self._line(self._header, added_names(self._header.cells)))
            yield write

    def _line(self, row: _Row, added: Sequence[str]) -> str:
        width, text = len(self._header.cells), without_end(row.text)
        if not text:
            return row.text
        cells = [text] + [""] * (width - len(row.cells))
        if len(row.cells) > width or not row.quotes_match or width == 1:
            # As they stand, these would push our cells out of their columns.
            cells = [*map(self._quoted, row.cells[:width]), *cells[1:]]
        surplus = row.cells[width:] if any(row.cells[width:]) else []
        return self._delimiter.join([*cells, *map(self._quoted, [*added, *surplus])]) + self._end

    def _quoted(self, cell: str) -> str:
        # A spreadsheet may split at any delimiter, and what follows one must not start a cell of its own.
        special = "\t\r\n" if self._delimiter == "\t" else f'{_DELIMITERS}\r\n"'
        if cell.startswith('"') or any(character in cell for character in special):
            return '"' + cell.replace('"', '""') + '"'
        return cell


def _cells(result: Result) -> list[str]:
    def as_text(cell: str) -> str:
        return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell

    return [as_text(result.translation), "" if result.score is None else f"{result.score:.6f}", as_text(result.error)]


def _find_header(lines: list[str], source_column: str, path: Path) -> tuple[str, _Row]:
    """The first row that names the source column, under the delimiter that gives it the most cells."""
    delimiters = "\t" + _DELIMITERS if path.suffix.lower() in (".tsv", ".tab") else _DELIMITERS
    tried = [(each, row) for each in delimiters for row in itertools.islice(_rows(lines, each), HEADER_WITHIN)]
    found = [(each, row) for each, row in tried if any(same_name(cell, source_column) for cell in row.cells)]
    if not found:
        widest = max((row.cells for _, row in tried if row.number <= 3), key=len, default=[])
        raise missing_column(str(path), "source", source_column, widest)
    return min(found, key=lambda each: (each[1].number, -len(each[1].cells)))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    """A quotation mark that is out of place spoils its own line, and never swallows the following ones."""
    source, again, taken, number = iter(lines), deque[str](), list[str](), 1

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True))
            row = _Row(number, "".join(taken), cells, quotes_match=True)
        except StopIteration:
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            row = _Row(number, taken[0], without_end(taken[0]).split(delimiter), quotes_match=False)
        number += len(taken)
        yield row
