"""What all kinds of table have in common."""

import itertools
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mmnmt_tf.errors import InputError

HEADER_WITHIN = 30  # rows, so that a title and notes may stand above it

Cells = Sequence[str]


class Layout(ABC):
    """Says which row is the header, and which columns are wanted."""

    @abstractmethod
    def find_header(self, rows: Sequence[Cells]) -> int | None:
        """Its index among a table's first rows."""

    @abstractmethod
    def places(self, header: Cells, origin: str) -> dict[str, int]:
        """Where each of "source", "target" and "image" stands."""

    @abstractmethod
    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]: ...


@dataclass
class Columns(Layout):
    """The names to look for."""

    source: str
    target: str | None = None
    image: str | None = None  # None: `image`, if the table has such a column

    def find_header(self, rows: Sequence[Cells]) -> int | None:
        return next((index for index, row in enumerate(rows) if any(same_name(c, self.source) for c in row)), None)

    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]:
        raise missing_column(
            origin, "source", self.source, max(rows[:3], key=lambda row: sum(map(bool, row)), default=[])
        )

    def places(self, header: Cells, origin: str) -> dict[str, int]:
        places = {}
        for role, name in {"source": self.source, "target": self.target, "image": self.image or "image"}.items():
            found = [place for place, cell in enumerate(header) if name and same_name(cell, name)]
            if len(found) > 1:
                raise InputError(f"{origin}: {len(found)} columns are called {name}. Rename all but one.")
            if found:
                places[role] = found[0]
            elif getattr(self, role):
                raise missing_column(origin, role, str(name), header)
        return places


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


Writer = Callable[[Iterable[tuple[Record, Result]]], None]


class Table(ABC):
    unit = "line"  # what a record's number counts
    header: Cells = ()

    @abstractmethod
    def __init__(self, path: Path, layout: Layout) -> None: ...

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Every row below the header, empty ones too."""

    @abstractmethod
    def writing(self, out: Path | None) -> AbstractContextManager[Writer]:
        """Writes the table again with the results added, to `out` or to standard output."""


def same_name(cell: object, name: str) -> bool:
    first, second = (unicodedata.normalize("NFKC", str(each)).strip().casefold() for each in (cell, name))
    return first == second


def missing_column(origin: str, role: str, name: str, header: Iterable[object]) -> InputError:
    names = ", ".join(str(cell).strip()[:30] for cell in itertools.islice(filter(None, header), 20))
    found = f"It has: {names}" if names else "It is empty"
    fix = f"Add a header, or name another with --{role}-column (in a config, data.{role}_column)"
    return InputError(f"{origin} has no column called {name}. {found}. {fix}.")


def added_names(header: Sequence[object]) -> list[str]:
    """`translation`, `score` and `error`, numbered if the table has such a column already."""
    for suffix in itertools.chain([""], (f"_{number}" for number in itertools.count(2))):
        names = [name + suffix for name in Result._fields]
        if not any(same_name(cell, name) for cell in header for name in names):
            break
    return names


def record_of(number: int, kept: Any, cells: Cells, places: dict[str, int]) -> Record:
    texts: dict[str, Any] = {role: cells[place] for role, place in places.items() if place < len(cells)}
    return Record(number, kept, cells=cells, **texts)
