"""Tables as people save them: CSV, TSV, JSON Lines and xlsx. Training and translating read the same ones."""

from pathlib import Path

from mmnmt_tf.data.tables.base import Cells, Columns, Layout, Record, Result, Table
from mmnmt_tf.data.tables.delimited import DelimitedTable
from mmnmt_tf.data.tables.json_lines import JsonLinesTable
from mmnmt_tf.data.tables.workbook import WorkbookTable
from mmnmt_tf.errors import InputError

__all__ = ["Cells", "Columns", "Layout", "Record", "Result", "Table", "open_table", "table_class"]

_BY_ENDING: dict[str, type[Table]] = {
    ".jsonl": JsonLinesTable,
    ".ndjson": JsonLinesTable,
    ".json": JsonLinesTable,
    ".xlsx": WorkbookTable,
}


def table_class(path: Path) -> type[Table]:
    if path.suffix.lower() in (".xls", ".xlsm", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path}: tables of this kind are not read or written. Use .xlsx, .csv, .tsv or .jsonl.")
    return _BY_ENDING.get(path.suffix.lower(), DelimitedTable)


def open_table(path: Path, layout: Layout) -> Table:
    """Finds the header, and leaves the rows to be read once."""
    try:
        return table_class(path)(path, layout)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
