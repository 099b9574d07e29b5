"""Finds a table's header, and the columns that are wanted."""

import itertools
import unicodedata
from abc import ABC, abstractmethod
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
        """The fullest row that has the source's name, since a note above it may say `Language: en` in two cells."""
        named = {index: found[0] for index, cells in enumerate(rows) if (found := _called(self.source, cells))}
        likely = [index for index, place in named.items() if not _is_a_value(rows, index, place)]
        return max(likely, key=lambda index: _filled(rows[index]), default=None)

    def places(self, header: Cells, origin: str) -> dict[str, int]:
        places = {}
        for role, name in {"source": self.source, "target": self.target, "image": self.image or "image"}.items():
            found = _called(name, header) if name else []
            if len(found) > 1:
                raise InputError(f"{origin}: {len(found)} columns are called {name}. Rename all but one.")
            if found:
                places[role] = found[0]
            elif getattr(self, role):
                raise _missing_column(origin, role, str(name), header)
        return places

    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]:
        above = itertools.takewhile(lambda cells: not _called(self.source, cells), rows)
        raise _missing_column(origin, "source", self.source, max(above, key=_filled, default=[]))


def plain_name(name: str) -> str:
    """The same for all ways to type a column's name."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _called(name: str, cells: Cells) -> list[int]:
    return [place for place, cell in enumerate(cells) if plain_name(cell) == plain_name(name)]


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
    fix = f"Add a header, or name another with --{role}-column (in a config, data.{role}_column)"
    return InputError(f"{origin} has no column called {name}. {found}. {fix}.")
