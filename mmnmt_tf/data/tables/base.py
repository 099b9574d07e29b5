"""What all kinds of table have in common."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from mmnmt_tf.data.tables.columns import Cells, Layout, plain_name

NEVER_CALCULATED = "#FORMULA!"  # stands for a formula whose value the file lacks
_ERROR_VALUES = {"#N/A", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!"}


class Record(NamedTuple):
    number: int  # of its first line, or of its row in a sheet
    kept: Any  # what its table needs to write it again
    source: str = ""
    target: str = ""
    image: str = ""
    fault: str | None = None  # why it could not be read
    cells: Cells = ()


class Result(NamedTuple):
    """The cells that translating adds."""

    translation: str = ""
    score: float | None = None
    error: str = ""


Chunks = Iterable[Iterable[tuple[Record, Result]]]


class Table(ABC):
    unit = "line"  # what a record's number counts
    is_text = True  # so that it can be printed
    header: Cells = ()

    @abstractmethod
    def __init__(self, path: Path, layout: Layout, encoding: str | None) -> None: ...

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every row below the header, empty ones too."""

    @abstractmethod
    def write(self, chunks: Chunks, file: IO[bytes], ending: str) -> None:
        """Writes the table again with the results added. `ending` is that of the file's name, if it has one."""

    def added_names(self) -> list[str]:
        """`translation`, `score` and `error`, numbered if the table has such a column already."""
        taken = set(map(plain_name, self.header))
        suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        return next(filter(taken.isdisjoint, ([name + suffix for name in Result._fields] for suffix in suffixes)))


def record_of(number: int, kept: Any, cells: Cells, places: dict[str, int]) -> Record:
    texts: dict[str, Any] = {role: cells[place] for role, place in places.items() if place < len(cells)}
    record = Record(number, kept, cells=cells, **texts)
    return record._replace(fault=cell_fault(record.source) or cell_fault(record.target))


def cell_fault(cell: str) -> str | None:
    """What is wrong with a cell in which a spreadsheet has put something else than the user's text."""
    if cell == NEVER_CALCULATED:
        return "the file holds no text for this formula. Open it in a spreadsheet and save it, or type the text."
    if cell in _ERROR_VALUES:
        return f"{cell} is an error value or a picture, not text. Mend its formula, or type the text."
    return None
