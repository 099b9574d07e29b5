"""Adds cells to the XML of a worksheet. openpyxl would save only what it understands, so this works on the bytes."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from string import digits
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string, get_column_letter

from mmnmt_tf.data.tables.base import Value
from mmnmt_tf.outputs import xml_characters

_BLOCK_BYTES = 1 << 16
_MOST_CHARACTERS = 32_767  # in a cell of Excel's
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["'][A-Z]+\d+:([A-Z]+)(\d+)""")
_DIMENSION = re.compile(rb"""(<(?:\w+:)?dimension\s+ref=["'])([A-Z]+\d+)(?::[A-Z]+\d+)?""")
_SPANS = re.compile(rb"""\sspans=["'][\d: ]*["']""")  # an optional hint at a row's width


@dataclass
class _Cell:
    column: int  # counted from 1
    start: int  # where its element begins
    attributes: dict[str, str]
    has_formula: bool = False
    value: str | None = None

    @property
    def never_calculated(self) -> bool:
        """Programs that cannot calculate a formula save no value for it, or 0."""
        is_text = self.attributes.get("t") == "str"
        return self.has_formula and (self.value is None or (self.value in ("", "0") and not is_text))


@dataclass
class _Row:
    number: int
    start: int
    prefix: str  # of the names of elements, such as "x:"
    end: int = 0  # where its closing tag begins
    cells: list[_Cell] = field(default_factory=list)


class Survey(NamedTuple):
    width: int  # the last column that holds something
    height: int
    never_calculated: set[tuple[int, int]]  # rows and columns


def survey(xml: bytes, header_row: int, columns: Collection[int]) -> Survey:
    """Formats do not count as content. Only formulas in `columns` are noted."""
    # A cell that is merged with others would hide ours.
    merged = (
        column_index_from_string(found[1].decode()) for found in _MERGED.finditer(xml) if int(found[2]) >= header_row
    )
    width, height, never_calculated = max(merged, default=1), 1, set()
    for row in _RowFinder().rows(xml):
        width = max([width, *(cell.column for cell in row.cells if cell.value or cell.has_formula)])
        height = max(height, row.number)
        never_calculated |= {(row.number, c.column) for c in row.cells if c.column in columns and c.never_calculated}
    return Survey(width, height, never_calculated)


def with_cells(xml: bytes, found: Survey, added: Mapping[int, Sequence[Value]]) -> Iterator[bytes]:
    """The sheet in pieces, with each row's `added` values after the last column that holds something."""
    copied = 0
    if dimension := _DIMENSION.search(xml):  # some readers look no further than it says
        corner = f"{get_column_letter(found.width + max(map(len, added.values())))}{found.height}"
        yield xml[: dimension.end(2)] + b":" + corner.encode()
        copied = dimension.end()
    for row in _RowFinder().rows(xml):
        if row.cells and row.number in added:
            values = dict(enumerate(added[row.number], found.width + 1))
            yield xml[copied : row.start] + _SPANS.sub(b"", xml[row.start : row.cells[0].start])
            yield _cells(xml, row, values)
            copied = row.end
    yield xml[copied:]


def _cells(xml: bytes, row: _Row, values: Mapping[int, Value]) -> bytes:
    """Where one of ours takes the place of an empty cell, it keeps that cell's format."""
    ends = [*(cell.start for cell in row.cells[1:]), row.end]
    elements = {cell.column: xml[cell.start : end] for cell, end in zip(row.cells, ends, strict=True)}
    styles = {cell.column: cell.attributes.get("s", "0") for cell in row.cells}
    for column, value in values.items():
        if value not in ("", None):
            attributes = f'r="{get_column_letter(column)}{row.number}" s="{int(styles.get(column, 0))}"'
            elements[column] = _element(row.prefix, attributes, value).encode("ascii", "xmlcharrefreplace")
    return b"".join(elements[column] for column in sorted(elements))


def cell_text(text: str) -> str:
    """As much as a cell can hold. Excel would read _x0041_ as A."""
    return re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", xml_characters(text[:_MOST_CHARACTERS]))


def _element(x: str, attributes: str, value: Value) -> str:
    if not isinstance(value, str):
        return f"<{x}c {attributes}><{x}v>{value}</{x}v></{x}c>"
    text = escape(cell_text(value))  # marked as a string, it is never a formula, whatever it starts with
    return f'<{x}c {attributes} t="inlineStr"><{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is></{x}c>'


class _RowFinder:
    """Finds where each row and cell stands. One that does not give its place follows the one before."""

    def __init__(self) -> None:
        self._parser = expat.ParserCreate("utf-8")
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.CharacterDataHandler = self._text
        self._open: list[str] = []  # the elements that the parser is inside
        self._row, self._finished = _Row(0, 0, ""), list[_Row]()

    def rows(self, xml: bytes) -> Iterator[_Row]:
        for start in range(0, len(xml), _BLOCK_BYTES):
            self._parser.Parse(xml[start : start + _BLOCK_BYTES], start + _BLOCK_BYTES >= len(xml))
            yield from self._finished
            self._finished.clear()

    def _start(self, full_name: str, attributes: dict[str, str]) -> None:
        name, here, cells = full_name.rpartition(":")[2], self._parser.CurrentByteIndex, self._row.cells
        self._open.append(name)
        match self._open[1:]:
            case ["sheetData", "row"]:
                self._row = _Row(int(attributes.get("r", self._row.number + 1)), here, full_name.removesuffix(name))
            case ["sheetData", "row", "c"]:
                letters, following = attributes.get("r", "").rstrip(digits), cells[-1].column + 1 if cells else 1
                cells.append(_Cell(column_index_from_string(letters) if letters else following, here, attributes))
            case ["sheetData", "row", "c", "f"]:
                cells[-1].has_formula = True
            case ["sheetData", "row", "c", "v" | "is"]:
                cells[-1].value = ""

    def _text(self, text: str) -> None:
        if self._open[1:4] == ["sheetData", "row", "c"] and self._open[-1] in ("v", "t"):
            self._row.cells[-1].value = self._row.cells[-1].value or text  # its start is enough

    def _end(self, full_name: str) -> None:
        if self._open[1:] == ["sheetData", "row"]:
            self._row.end = self._parser.CurrentByteIndex
            self._finished.append(self._row)
        self._open.pop()
