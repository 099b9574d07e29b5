"""What all kinds of table have in common."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from mmnmt_tf.data.tables.columns import Cells, Layout, plain_name, source_places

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
    more_sources: Cells = ()  # with several source columns, all but the first


class Result(NamedTuple):
    """The cells that translating adds for one source column."""

    translation: str = ""
    score: float | None = None
    error: str = ""
    review: str = ""


Value = str | float | None
Chunks = Iterable[Iterable[tuple[Record, Sequence[Value]]]]  # each record with the cells of its results


class Table(ABC):
    unit = "line"  # what a record's number counts
    is_text = True  # so that it can be printed
    header: Cells = ()
    _places: dict[str, int]

    @abstractmethod
    def __init__(self, path: Path, layout: Layout, encoding: str | None) -> None: ...

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every row below the header, empty ones too."""

    @abstractmethod
    def write(self, chunks: Chunks, file: IO[bytes], ending: str) -> None:
        """Writes the table again with the results added. `ending` is that of the file's name, if it has one."""

    def source_names(self) -> list[str]:
        """A column without a name goes by its number."""
        return [_cell(self.header, place).strip() or str(place + 1) for place in source_places(self._places)]

    def added_names(self) -> list[str]:
        """Numbered if the table has such a column already."""
        taken, names = set(map(plain_name, self.header)), result_names(self.source_names())
        suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
        free = next(end for end in suffixes if taken.isdisjoint(plain_name(name + end) for name in names))
        return [name + free for name in names]


def result_names(sources: Sequence[str]) -> list[str]:
    """Such as `translation`, or `title_translation` if there are several source columns."""
    return [f"{source}_{name}" if len(sources) > 1 else name for source in sources for name in Result._fields]


def record_of(number: int, kept: Any, cells: Cells, places: dict[str, int]) -> Record:
    source, *more = (_cell(cells, place) for place in source_places(places))
    target, image = (_cell(cells, places.get(role)) for role in ("target", "image"))
    # Of several sources, a bad one spoils only itself, so the caller judges each.
    fault = None if more else cell_fault(source) or cell_fault(target)
    return Record(number, kept, source, target, image, fault, cells, more)


def _cell(cells: Cells, place: int | None) -> str:
    return cells[place] if place is not None and place < len(cells) else ""


def cell_fault(cell: str) -> str | None:
    """What is wrong with a cell in which a spreadsheet has put something else than the user's text."""
    if cell == NEVER_CALCULATED:
        return "the file holds no text for this formula. Open it in a spreadsheet and save it, or type the text."
    if cell in _ERROR_VALUES:
        return f"{cell} is an error value or a picture, not text. Mend its formula, or type the text."
    return None
