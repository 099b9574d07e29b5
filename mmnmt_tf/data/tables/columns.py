"""Finds a table's header, and the columns that are wanted."""

import itertools
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import printable

HEADER_WITHIN = 30  # rows, so that a title and notes may stand above it
Cells = Sequence[str]


class Layout(ABC):
    """Says which row is the header, and which columns are wanted."""

    @abstractmethod
    def find_header(self, rows: Sequence[Cells]) -> int | None:
        """Its index among a table's first rows."""

    @abstractmethod
    def places(self, header: Cells, origin: str) -> dict[str, int]:
        """Where each of "source", "target" and "image" stands. Further sources are "source 2" and so on."""

    @abstractmethod
    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]: ...

    def width_without_header(self, rows: Sequence[Cells]) -> int:
        """The number of cells that each row should have, or 0 for any."""
        return 0


@dataclass
class Columns(Layout):
    """The names to look for. A number that is no column's name counts the columns from 1."""

    source: str
    target: str | None = None
    image: str | None = None  # None: `image`, if the table has such a column
    more_sources: Sequence[str] = ()

    def find_header(self, rows: Sequence[Cells]) -> int | None:
        """The fullest row that has the source's name, since a note above it may say `Language: en` in two cells."""
        name = next((name for name in self._wanted().values() if not name.isdecimal()), None)
        if name is None:  # the first row that is more than a title
            width = _usual_width(rows)
            return next((index for index, cells in enumerate(rows) if len(cells) >= width and _filled(cells) > 1), None)
        named = {index: found[0] for index, cells in enumerate(rows) if (found := _called(name, cells))}
        likely = [index for index, place in named.items() if not _is_a_value(rows, index, place)]
        return max(likely, key=lambda index: _filled(rows[index]), default=None)

    def places(self, header: Cells, origin: str) -> dict[str, int]:
        places = {}
        for role, name in ({"image": "image"} | self._wanted()).items():
            found = _called(name, header) or _numbered(name, len(header))
            if len(found) > 1:
                raise InputError(f"{origin}: {len(found)} columns are called {name}. Rename all but one.")
            if found:
                places[role] = found[0]
            elif role in self._wanted():
                raise _missing_column(origin, role, name, header)
        return _distinct(places, origin)

    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]:
        above = itertools.takewhile(lambda cells: not _called(self.source, cells), rows)
        header = max(above, key=_filled, default=[])
        role, name = next((each for each in self._wanted().items() if not each[1].isdecimal()), ("source", self.source))
        raise _missing_column(origin, role, name, header)

    def _wanted(self) -> dict[str, str]:
        more = {f"source {number}": name for number, name in enumerate(self.more_sources, 2)}
        named = {"source": self.source, **more, "target": self.target, "image": self.image}
        return {role: name for role, name in named.items() if name}


class NumberedColumns(Columns):
    """For a table whose first row is data already."""

    def find_header(self, rows: Sequence[Cells]) -> None:
        return None

    def places(self, header: Cells, origin: str) -> dict[str, int]:
        raise InputError(f"{origin} names its columns. Leave out --no-header.")

    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]:
        places, width = {}, self.width_without_header(rows)
        for role, name in self._wanted().items():
            if not (found := _numbered(name, width)):
                fix = f"With --no-header, give {_flag(role)} a number from 1 to {width}"
                raise InputError(f"{origin} has no column {name}. {fix}." if width else f"{origin} is empty.")
            places[role] = found[0]
        return _distinct(places, origin)

    def width_without_header(self, rows: Sequence[Cells]) -> int:
        """Rows may leave out their last cells, so a wanted column counts if any row has it."""
        widest = max(map(len, rows), default=0)
        wanted = [found[0] + 1 for name in self._wanted().values() if (found := _numbered(name, widest))]
        return max([_usual_width(rows), *wanted])


def source_places(places: dict[str, int]) -> list[int]:
    return [place for role, place in places.items() if role.startswith("source")]


def plain_name(name: str) -> str:
    """The same for all ways to type a column's name."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _called(name: str, cells: Cells) -> list[int]:
    return [place for place, cell in enumerate(cells) if plain_name(cell) == plain_name(name)]


def _numbered(name: str, width: int) -> list[int]:
    return [place for place in range(width) if str(place + 1) == name]


def _usual_width(rows: Sequence[Cells]) -> int:
    counts = Counter(len(cells) for cells in rows if _filled(cells))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _distinct(places: dict[str, int], origin: str) -> dict[str, int]:
    if len(set(sources := source_places(places))) < len(sources):
        raise InputError(f"{origin}: --source-column names the same column twice. Name each once.")
    return places


def _flag(role: str) -> str:
    return f"--{role.split()[0]}-column"


def _is_a_value(rows: Sequence[Cells], index: int, place: int) -> bool:
    """A column of languages holds `en` too. But it has a heading above that, and no sentences below."""
    has_heading = any(_filled(cells) > 1 and _filled(cells[place : place + 1]) for cells in rows[:index])
    words = [len(cells[place].split()) for cells in rows[index + 1 :] if _filled(cells[place : place + 1])]
    return has_heading and sum(count > 1 for count in words) <= len(words) // 3


def _filled(cells: Cells) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _missing_column(origin: str, role: str, name: str, header: Cells) -> InputError:
    names = ", ".join(printable(cell.strip()[:30]) for cell in itertools.islice(filter(None, header), 20))
    found = f"It has: {names}" if names else "It is empty"
    fix = f"Name another with {_flag(role)} (in a config, data.{role.split()[0]}_column)"
    fix += ". If it has no header, add one, or translate it with --no-header and the column's number"
    return InputError(f"{origin} has no column called {name}. {found}. {fix}.")
