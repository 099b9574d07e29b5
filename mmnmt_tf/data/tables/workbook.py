"""An Excel workbook. The table is on the active sheet, or else on the first that has the source column."""

import itertools
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import written_aside

MAX_UNPACKED_BYTES = 100_000_000  # writing holds the whole workbook in memory, at about ten times this


class WorkbookTable(Table):
    unit = "row"

    def __init__(self, path: Path, columns: Columns) -> None:
        self._path = path
        book, first_rows = _load(path, read_only=True, data_only=True), []
        for sheet in sorted(book.worksheets, key=lambda sheet: sheet is not book.active):
            sheet.reset_dimensions()  # some programs record them wrongly
            self._rows = enumerate(sheet.iter_rows(values_only=True), 1)
            for number, cells in itertools.islice(self._rows, HEADER_WITHIN):
                if any(same_name(cell, columns.source) for cell in cells):
                    self._sheet, self._header_row, self._header = sheet.title, number, cells
                    self._places = columns.places(cells, f"{path}, row {number}")
                    return
                first_rows.append([cell for cell in cells if cell is not None])
        widest = max(first_rows[:3], key=len, default=[])
        raise missing_column(str(path), "source", columns.source, widest)

    def records(self) -> Iterator[Record]:
        for number, cells in self._rows:
            yield record_of(number, None, list(map(_unescaped, cells)), self._places)

    @contextmanager
    def writing(self, out: Path | None) -> Iterator[Writer]:
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        assert out is not None, "a workbook is no text"
        book = _load(self._path, rich_text=True)
        sheet = book[self._sheet]
        first_column = sheet.max_column + 1

        def put(row: int, values: Sequence[str | float | None]) -> None:
            for column, value in enumerate(values, first_column):
                if isinstance(value, float):
                    sheet.cell(row, column, value)
                elif value:
                    # Marked as a string, it is never a formula, whatever it starts with.
                    text = ILLEGAL_CHARACTERS_RE.sub("", value).encode(errors="replace").decode()
                    sheet.cell(row, column, text).data_type = "s"

        def write(rows: Iterable[tuple[Record, Result]]) -> None:
            for record, result in rows:
                put(record.number, result)

        put(self._header_row, added_names(self._header))
        yield write
        with written_aside(out) as aside:
            book.save(aside)


def _unescaped(cell: object) -> object:
    """Excel writes a carriage return as _x000D_."""
    return cell.replace("_x000D_", " ") if isinstance(cell, str) else cell


def _load(path: Path, **options: bool) -> Any:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save the sheet as CSV UTF-8.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not know
            return openpyxl.load_workbook(path, **options)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} is not a whole .xlsx workbook ({error}). Save it again, without a password."
        ) from None
