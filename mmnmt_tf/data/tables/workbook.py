"""An Excel workbook. The table is on the active sheet, or else on the first that has the source column."""

import itertools
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmnmt_tf.data.tables.base import HEADER_WITHIN, Layout, Record, Result, Table, Writer, added_names, record_of
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import written_aside

MAX_UNPACKED_BYTES = 100_000_000  # writing holds the whole workbook in memory, at about ten times this


class WorkbookTable(Table):
    unit = "row"

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._header_row = path, 0
        book = _load(path, read_only=True, data_only=True)
        sheets = sorted(book.worksheets, key=lambda sheet: sheet is not book.active)
        for self._sheet in sheets:
            rows = list(itertools.islice(_rows(self._sheet), HEADER_WITHIN))
            if (index := layout.find_header(rows)) is not None:
                self._header_row, self.header = index + 1, rows[index]
                self._places = layout.places(self.header, f"{path}, row {self._header_row}")
                return
        self._sheet = sheets[0]
        self._places = layout.places_without_header(list(itertools.islice(_rows(self._sheet), 3)), str(path))

    def records(self) -> Iterator[Record]:
        for number, cells in itertools.islice(enumerate(_rows(self._sheet), 1), self._header_row, None):
            yield record_of(number, None, cells, self._places)

    @contextmanager
    def writing(self, out: Path | None) -> Iterator[Writer]:
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        assert out is not None, "a workbook is no text"
        book = _load(self._path, rich_text=True)
        sheet = book[self._sheet.title]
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

        put(self._header_row, added_names(self.header))
        yield write
        with written_aside(out) as aside:
            book.save(aside)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record them wrongly
    for cells in sheet.iter_rows(values_only=True):  # Excel writes a carriage return as _x000D_
        yield ["" if cell is None else str(cell).replace("_x000D_", " ") for cell in cells]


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
