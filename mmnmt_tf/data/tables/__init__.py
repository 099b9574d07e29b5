"""Tables as people save them: CSV, TSV, JSON Lines and xlsx. Training and translating read the same ones."""

from pathlib import Path

from mmnmt_tf.data.tables.base import Record, Result, Table, Value
from mmnmt_tf.data.tables.columns import Cells, Columns, Layout, NumberedColumns
from mmnmt_tf.data.tables.delimited import DelimitedTable
from mmnmt_tf.data.tables.json_lines import JsonLinesTable
from mmnmt_tf.errors import InputError

__all__ = [
    "Cells",
    "Columns",
    "Layout",
    "NumberedColumns",
    "Record",
    "Result",
    "Table",
    "Value",
    "open_table",
    "table_class",
]

_OTHER_KINDS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers", ".parquet", ".pq", ".feather", ".arrow", ".orc")


def table_class(path: Path) -> type[Table]:
    if (ending := path.suffix.lower()) in _OTHER_KINDS:
        raise InputError(f"{path}: {ending} tables are not read or written. Save it as .xlsx, .csv, .tsv or .jsonl.")
    if ending == ".xlsx":
        from mmnmt_tf.data.tables.workbook import WorkbookTable  # openpyxl is slow to import

        return WorkbookTable
    return JsonLinesTable if ending in (".jsonl", ".ndjson", ".json") else DelimitedTable


def open_table(path: Path, layout: Layout, encoding: str | None = None) -> Table:
    """Finds the header, and leaves the rows to be read once. Text is UTF-8 unless `encoding` names another."""
    try:
        return table_class(path)(path, layout, encoding)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
