"""Reads a user's terms and their translations from a table of any kind."""

import re
from collections.abc import Sequence
from pathlib import Path

from mmnmt_tf.data.tables import Cells, Layout, Record, open_table
from mmnmt_tf.data.tables.text_files import WrongEncoding
from mmnmt_tf.errors import InputError
from mmnmt_tf.text.tokenizers import Lossless

_MOST_WORDS = 12
_MOST_CHARACTERS = 1000
_HEADINGS = {
    "source": ("source", "source term", "term", "original", "begriff", "quelle", "terme"),
    "target": ("target", "target term", "translation", "übersetzung", "ziel", "traduction", "cible"),
}
_LANGUAGES = {
    "en": ("eng", "english", "englisch", "anglais", "angličtina"),
    "de": ("deu", "ger", "german", "deutsch", "allemand", "němčina"),
    "fr": ("fra", "french", "französisch", "français", "francouzština"),
    "cs": ("ces", "czech", "tschechisch", "tchèque", "čeština"),
}


def read_glossary(path: Path, languages: tuple[str, str]) -> dict[str, str]:
    """Each term, in its own letter case, and its translation. Without a header, those are the first two columns."""
    try:
        table = open_table(path, _TermColumns(languages))
        records = list(table.records())
    except WrongEncoding as error:  # --encoding is for the table alone
        raise InputError(f"{error.place}: this is not UTF-8 text. Save a glossary as CSV UTF-8, or as .xlsx.") from None
    may_have_notes = table.header or _starts_with_two_sides([record for record in records if record.source])
    entries: dict[str, tuple[str, str]] = {}
    for record in records:
        place = f"{path}, {table.unit} {record.number}"
        term, translation = _plain(record.source), _plain(record.target)
        if record.fault:
            raise InputError(f"{place}: {record.fault}")
        if not (term or translation):
            continue
        if not (term and translation) or (not may_have_notes and any(map(_plain, record.cells[2:]))):
            raise InputError(
                f'{place}: write a term, a tab or a comma, and its translation. Put a term that holds a comma in "…". '
                f"More columns need a header, such as: {', '.join(languages)}, note."
            )
        if len(term.split()) > _MOST_WORDS or max(len(term), len(translation)) > _MOST_CHARACTERS:
            limits = f"a term has at most {_MOST_WORDS} words, and a cell {_MOST_CHARACTERS:,} characters"
            raise InputError(f"{place}: {limits}. Shorten it.")
        # Any term may start a sentence, so its first letter's case cannot tell it from another.
        _, earlier = entries.setdefault(term[0].lower() + term[1:], (term, translation))
        if earlier != translation:
            raise InputError(f"{place}: {term} is {earlier} on an earlier {table.unit}. Keep one of them.")
    if not entries:
        raise InputError(f"{path} holds no terms. Write a term, a tab or a comma, and its translation on each line.")
    return dict(entries.values())


def _starts_with_two_sides(records: Sequence[Record]) -> bool:
    """A third cell is no note if a stray comma has made it, or if the first column only numbers the rows."""
    same_width = len(records) > 1 and len({len(record.cells) for record in records}) == 1
    return same_width and not records[-1].source.strip().isdigit()


class _TermColumns(Layout):
    """A header names both sides, by their languages or by words such as Term and Translation."""

    def __init__(self, languages: tuple[str, str]) -> None:
        self._languages = dict(zip(_HEADINGS, languages, strict=True))

    def find_header(self, rows: Sequence[Cells]) -> int | None:
        return next((index for index, cells in enumerate(rows) if all(self._named(cells).values())), None)

    def places(self, header: Cells, origin: str) -> dict[str, int]:
        named = self._named(header)
        for side, found in named.items():
            if len(found) != 1:
                raise InputError(f"{origin}: exactly one column must be called {self._languages[side]}. Rename them.")
        return {side: found[0] for side, found in named.items()}

    def places_without_header(self, rows: Sequence[Cells], origin: str) -> dict[str, int]:
        first = next(filter(any, rows), [])
        if len(_LANGUAGES.keys() & map(_language, first)) > 1:  # a header, but for other languages
            return self.places(first, origin)
        return {"source": 0, "target": 1}

    def _named(self, cells: Cells) -> dict[str, list[int]]:
        """Each side's columns. A language's name counts for more than a general word."""
        return {
            side: [place for place, cell in enumerate(cells) if _language(cell) == _language(language)]
            or [place for place, cell in enumerate(cells) if _plain(cell).lower() in _HEADINGS[side]]
            for side, language in self._languages.items()
        }


def _language(heading: str) -> str:
    """`en` for EN, en-US, English or Englisch (USA)."""
    name = re.sub(r"[-_][a-z]{2}$| ?\(.{,30}\)$", "", _plain(heading).lower())
    return next((code for code, names in _LANGUAGES.items() if name in names), name)


def _plain(cell: str) -> str:
    return " ".join(Lossless().tokenize(cell))
