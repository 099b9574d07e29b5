"""An Excel workbook. The table is on the active sheet, or else on the first that has the header."""

import copy
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from mmnmt_tf.data.tables import sheet_xml
from mmnmt_tf.data.tables.base import NEVER_CALCULATED, Chunks, Record, Table, Value, record_of
from mmnmt_tf.data.tables.columns import HEADER_WITHIN, Layout
from mmnmt_tf.errors import InputError

MAX_UNPACKED_BYTES = 100_000_000  # the sheet and the workbook's texts are held in memory
_LAST_COLUMN = 16_384  # Excel's

# It warns of parts that it would lose, but it only reads here.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


class WorkbookTable(Table):
    unit = "row"
    is_text = False

    def __init__(self, path: Path, layout: Layout, encoding: str | None) -> None:
        if encoding:
            raise InputError(f"{path}: a workbook names its own encoding. Leave out --encoding.")
        self._path = path
        with path.open("rb") as file, self._explained():
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save the sheet as CSV UTF-8.")
            file.seek(0)
            content = file.read()
            self._archive = zipfile.ZipFile(io.BytesIO(content))
            if damaged := self._archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            self._find_table(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True), layout)
            self._part = self._sheet._worksheet_path  # openpyxl has no public name for it
            columns = [place + 1 for place in self._places.values()]
            self._survey = sheet_xml.survey(self._archive.read(self._part), self._header_row, columns)

    def _find_table(self, book: Any, layout: Layout) -> None:
        sheets = sorted(book.worksheets, key=lambda sheet: sheet is not book.active)
        starts = (list(itertools.islice(_rows(sheet), HEADER_WITHIN)) for sheet in sheets)
        for sheet, rows in zip(sheets, starts, strict=True):
            if (index := layout.find_header(rows)) is not None:
                self._sheet, self._header_row, self.header = sheet, index + 1, rows[index]
                self._places = layout.places(self.header, f"{self._path}, row {self._header_row}")
                return
        self._sheet, self._header_row = sheets[0], 0
        rows = list(itertools.islice(_rows(self._sheet), HEADER_WITHIN))
        self._places = layout.places_without_header(rows, str(self._path))

    def records(self) -> Iterator[Record]:
        rows = enumerate(_rows(self._sheet, self._survey.width), 1)
        with self._explained():
            for number, cells in itertools.islice(rows, self._header_row, None):
                for place in self._places.values():
                    if (number, place + 1) in self._survey.never_calculated:
                        cells[place] = NEVER_CALCULATED
                yield record_of(number, None, cells, self._places)

    def write(self, chunks: Chunks, file: IO[bytes], ending: str) -> None:
        """A workbook is a zip of parts. All but the table's sheet are copied as they are."""
        added: dict[int, Sequence[Value]] = {self._header_row: self.added_names()}
        if self._survey.width + len(added[self._header_row]) > _LAST_COLUMN:
            raise InputError(f"{self._path} has no room for the results. Clear the sheet's last columns, up to XFD.")
        added |= {record.number: cells for chunk in chunks for record, cells in chunk if any(cells)}
        with zipfile.ZipFile(file, "w") as archive:
            for part in self._archive.infolist():
                content = self._archive.read(part)
                pieces = (
                    sheet_xml.with_cells(content, self._survey, added) if part.filename == self._part else [content]
                )
                with archive.open(copy.copy(part), "w") as written:
                    written.writelines(pieces)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InputError, MemoryError:
            raise
        except Exception as error:  # zipfile, the XML parsers and openpyxl raise a dozen kinds
            problem = f"{self._path} is not a whole .xlsx workbook ({error})"
            raise InputError(f"{problem}. Copy it again, or save it again without a password.") from None


def _rows(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record them wrongly
    for cells in sheet.iter_rows(max_col=width, values_only=True):
        yield ["" if cell is None else unescape(str(cell)) for cell in cells]  # Excel writes "\r" as _x000D_
