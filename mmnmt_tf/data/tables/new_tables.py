"""Writes a table that is not a copy of the user's."""

import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import IO

from mmnmt_tf.data.tables.base import Value
from mmnmt_tf.data.tables.delimited import as_text, quoted, usual_delimiter
from mmnmt_tf.data.tables.text_files import BYTE_ORDER_MARK
from mmnmt_tf.outputs import write_now

ENDINGS = (".csv", ".tsv", ".jsonl", ".xlsx")

Cells = Sequence[Value]


def write_new_table(header: Sequence[str], chunks: Iterable[Iterable[Cells]], file: IO[bytes], ending: str) -> None:
    """A CSV, unless `ending` names another kind."""

    def write_lines(line_of: Callable[[Cells], str]) -> None:
        for chunk in chunks:
            write_now(file, "".join(map(line_of, chunk)))

    if ending == ".xlsx":
        _write_workbook(itertools.chain([header], itertools.chain.from_iterable(chunks)), file)
    elif ending == ".jsonl":
        write_lines(lambda cells: json.dumps(dict(zip(header, cells, strict=True)), ensure_ascii=False) + "\n")
    else:
        delimiter = usual_delimiter(ending)
        write_now(file, (BYTE_ORDER_MARK if ending == ".csv" else "") + _line(header, delimiter))
        write_lines(lambda cells: _line(cells, delimiter))


def _line(cells: Cells, delimiter: str) -> str:
    return delimiter.join(quoted(as_text(cell), delimiter) for cell in cells) + "\n"


def _write_workbook(rows: Iterable[Cells], file: IO[bytes]) -> None:
    from openpyxl import Workbook  # it is slow to import
    from openpyxl.cell import Cell, WriteOnlyCell

    from mmnmt_tf.data.tables.sheet_xml import cell_text

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Captions")

    def text_cell(text: str) -> Cell:
        cell = WriteOnlyCell(sheet, cell_text(text))
        cell.data_type = "s"  # or openpyxl would take =1+1 for a formula
        return cell

    try:
        for cells in rows:
            sheet.append([(text_cell(cell) if cell else None) if isinstance(cell, str) else cell for cell in cells])
    finally:
        sheet.close()  # if it were left open, an early end would print openpyxl's own errors
    book.save(file)
