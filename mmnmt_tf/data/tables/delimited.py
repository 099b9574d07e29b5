"""CSV and TSV. A row is written again as the text that it was, with our cells after it."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from mmnmt_tf.data.tables.base import Chunks, Record, Table, Value, record_of
from mmnmt_tf.data.tables.columns import HEADER_WITHIN, Layout
from mmnmt_tf.data.tables.text_files import BYTE_ORDER_MARK, lines_with_ends, without_end
from mmnmt_tf.outputs import write_now
from mmnmt_tf.text.lines import MAX_LINE_BYTES

_DELIMITERS = "\t;,|"  # a tie goes to the first, since a comma is the likeliest to be part of the text
_FORMULA_STARTS = ("=", "+", "-", "@")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))  # a cell that we only copy may be as long as a line


class _Row(NamedTuple):
    number: int
    text: str  # with its line end
    cells: list[str]
    quotes_match: bool = True
    too_long: bool = False


class DelimitedTable(Table):
    def __init__(self, path: Path, layout: Layout, encoding: str | None) -> None:
        lines = lines_with_ends(path, encoding)
        start = list(itertools.islice(lines, 2 * HEADER_WITHIN)) or [""]
        self._mark = BYTE_ORDER_MARK if start[0].startswith(BYTE_ORDER_MARK) else ""
        start[0] = start[0].removeprefix(BYTE_ORDER_MARK)
        self._delimiter, rows = _likeliest_reading(start, layout, path)
        index = layout.find_header([row.cells for row in rows])
        if index is None:
            self._header = _Row(int(start[0].startswith("sep=")), "", [])  # Excel's hint is no row
            first = [row.cells for row in rows if row.number > self._header.number]
            self._places, self._width = (
                layout.places_without_header(first, str(path)),
                layout.width_without_header(first),
            )
            self._title = start[0] * self._header.number
        else:
            self._header = rows[index]
            self._places = layout.places(self._header.cells, f"{path}, line {self._header.number}")
            self._width, self._title = len(self._header.cells), "".join(row.text for row in rows[:index])
        self.header, first_line = self._header.cells, self._header.text or start[0]
        self._end = first_line.removeprefix(without_end(first_line)) or "\n"
        # A table of one column has no delimiter, and a program that saves one need not quote its commas.
        every_row = _rows(itertools.chain(start, lines), "\x1f" if self._width == 1 else self._delimiter)
        self._rows = (row for row in every_row if row.number > self._header.number)

    def records(self) -> Iterator[Record]:
        width = self._width
        for row in self._rows:
            record = record_of(row.number, row, row.cells, self._places)
            if row.too_long:
                fault = (
                    f"a cell in quotation marks goes on for over {MAX_LINE_BYTES:,} characters. Close or shorten it."
                )
                record = record._replace(fault=fault)
            elif not row.quotes_match and self._delimiter != "\t" and width != 1:  # a TSV often has no quoting at all
                fault = 'a quotation mark is out of place. Put the cell in "…", and double each " inside it.'
                record = record._replace(fault=fault)
            elif last := self._last_swallowed_line(row):
                fault = (
                    f"a quotation mark opens a cell that ends on line {last}, yet each of these lines looks like a "
                    'whole row. If they are, put each cell that holds " in "…", and double the " inside it. If they '
                    f"are one cell, put a space after each {self._delimiter!r} in it."
                )
                record = record._replace(fault=fault)
            elif width and any(cell.strip() for cell in row.cells[width:]):
                fix = f'Put a cell that holds {self._delimiter!r} in "…".'
                others = "the header" if self.header else "most rows"
                fault = f"this has {len(row.cells)} cells, and {others} {width}. {fix}"
                record = record._replace(fault=fault)
            yield record

    def _last_swallowed_line(self, row: _Row) -> int | None:
        """Two stray quotation marks make one valid cell of several rows. In prose, a space follows each comma."""
        lines, width = re.split(r"\r\n?|\n", without_end(row.text)), self._width or len(row.cells)
        if len(lines) == 1 or width == 1:
            return None
        delimiters = {line.count(self._delimiter) - line.count(f"{self._delimiter} ") for line in lines if line}
        return row.number + len(lines) - 1 if delimiters == {width - 1} else None

    def write(self, chunks: Chunks, file: IO[bytes], ending: str) -> None:
        mark = BYTE_ORDER_MARK if ending == ".csv" else self._mark  # without it, Excel takes UTF-8 for a code page
        write_now(file, mark + self._title + self._line(self._header, self.added_names()))
        for chunk in chunks:
            write_now(file, "".join(self._line(record.kept, added) for record, added in chunk))

    def _line(self, row: _Row, added: Sequence[Value]) -> str:
        width, text = self._width, without_end(row.text)
        if not text:
            return row.text
        cells = [text] + [""] * (width - len(row.cells))
        if len(row.cells) > width or not row.quotes_match or width == 1:
            # As they stand, these would push our cells out of their columns.
            cells = [*map(self._quoted, row.cells[:width]), *cells[1:]]
        surplus = row.cells[width:] if any(row.cells[width:]) else []
        return self._delimiter.join([*cells, *map(self._quoted, [*map(as_text, added), *surplus])]) + self._end

    def _quoted(self, cell: str) -> str:
        return quoted(cell, self._delimiter)


def quoted(cell: str, delimiter: str) -> str:
    # A spreadsheet may split at any delimiter, and what follows one must not start a cell of its own.
    special = "\t\r\n" if delimiter == "\t" else f'{_DELIMITERS}\r\n"'
    if cell.startswith('"') or any(character in cell for character in special):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def as_text(value: Value) -> str:
    """A cell of ours, which no spreadsheet may run as a formula."""
    if not isinstance(value, str):
        return "" if value is None else f"{value:.6f}"
    return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value


def usual_delimiter(ending: str) -> str:
    return "\t" if ending.lower() in (".tsv", ".tab") else ","


def _likeliest_reading(lines: list[str], layout: Layout, path: Path) -> tuple[str, list[_Row]]:
    """A delimiter and the first rows: one that gives the earliest and widest header, or else parts the most rows."""

    def rank(reading: tuple[str, list[_Row]]) -> tuple[int, int, bool]:
        delimiter, rows = reading
        index = layout.find_header([row.cells for row in rows])
        if index is None:
            return len(lines) + 1, -sum(len(row.cells) > 1 for row in rows), False
        # The last is for a table of one column.
        return rows[index].number, -len(rows[index].cells), delimiter != usual_delimiter(path.suffix)

    return min(((each, list(itertools.islice(_rows(lines, each), HEADER_WITHIN))) for each in _DELIMITERS), key=rank)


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
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or (delimiter == "\t" and _are_whole_rows(taken, cells)):
            too_long = sum(map(len, taken)) > MAX_LINE_BYTES
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            yield _Row(number, taken[0], without_end(taken[0]).split(delimiter), False, too_long)
        else:
            yield _Row(number, "".join(taken), cells)
        number += len(taken)


def _are_whole_rows(lines: list[str], cells: list[str]) -> bool:
    """In a TSV that quotes nothing, one row may start with " and a later one end with it. Each still has its tabs."""
    return len(lines) > 1 and all(line.count("\t") >= max(len(cells) - 1, 1) for line in lines if line.strip())
