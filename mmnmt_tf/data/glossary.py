"""Reads a user's terms and their translations from a table of any kind."""

import itertools
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from mmnmt_tf.data.tables import Cells, Layout, Record, open_table
from mmnmt_tf.data.tables.text_files import WrongEncoding
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.meaning_tables import Meaning
from mmnmt_tf.text.review.lexicons import leaning
from mmnmt_tf.text.tokenizers import Lossless

log = logging.getLogger(__name__)

_MOST_CHARACTERS = 1000
_ROWS_TO_JUDGE = 200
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


def read_glossary(path: Path, languages: tuple[str, str]) -> dict[str, str | list[Meaning]]:
    """Each term, in its own letter case, and its translation. Without a header, those are the first two columns.

    A term may have several rows if each has a `description`. It then gets a list of meanings.
    """
    try:
        table = open_table(path, _TermColumns(languages))
        records = list(table.records())
    except WrongEncoding as error:  # --encoding is for the table alone
        raise InputError(f"{error.place}: this is not UTF-8 text. Save a glossary as CSV UTF-8, or as .xlsx.") from None
    if not table.header:
        records = _facing_forward(_below_title(records, f"{path}, {table.unit}", languages), path, languages)
    may_have_notes = table.header or _starts_with_two_sides([record for record in records if record.source])
    entries: dict[str, tuple[str, list[Meaning]]] = {}
    described = [place for place, cell in enumerate(table.header or []) if _plain(cell).lower() == "description"]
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
        if max(len(term), len(translation)) > _MOST_CHARACTERS:
            raise InputError(f"{place}: a cell has at most {_MOST_CHARACTERS:,} characters. Shorten it.")
        description = " ".join(_plain(cell) for column, cell in enumerate(record.cells) if column in described)
        # Any term may start a sentence, so its first letter's case cannot tell it from another.
        _, meanings = entries.setdefault(term[0].lower() + term[1:], (term, []))
        others = [each for each in meanings if each.translations != [translation]]
        if others and not (description and all(each.description for each in others)):
            raise InputError(
                f"{place}: {term} is {others[0].translations[0]} on an earlier {table.unit}. Keep one of them, or say "
                "in a column called description what a photo of each meaning shows."
            )
        if others == meanings:
            meanings.append(Meaning([translation], description, cues=[]))
    if not entries:
        raise InputError(f"{path} holds no terms. Write a term, a tab or a comma, and its translation on each line.")
    return {term: each if len(each) > 1 else each[0].translations[0] for term, each in entries.values()}


def _below_title(records: list[Record], origin: str, languages: tuple[str, str]) -> list[Record]:
    """A row with one cell could as well be a term that lacks its translation, so a title must be set apart."""
    above = list(itertools.takewhile(lambda record: not _plain(record.target), records))
    if len(above) == len(records) or not any(_plain(record.source) for record in above):
        return records
    if (last := above[-1]).source.strip()[:1] not in ("", "#"):
        raise InputError(
            f"{origin} {last.number}: this has no translation. If it is a title, put an empty row or a header, such as "
            f"{', '.join(languages)}, below it. If it is a term, add a tab or a comma, and its translation."
        )
    log.warning(f"{origin} {last.number + 1}: the terms start here. What stands above is taken for a title.")
    return records[len(above) :]


def _facing_forward(records: list[Record], path: Path, languages: tuple[str, str]) -> list[Record]:
    """Turns the two columns if their words clearly say so. A name or a loan word alone does not."""
    signs = [
        sign
        for record in records[:_ROWS_TO_JUDGE]
        if record.source.lower() != record.target.lower()
        for sign in (leaning(record.source[:200], *languages), -leaning(record.target[:200], *languages))
    ]
    forward, backward = sum(sign > 0 for sign in signs), sum(sign < 0 for sign in signs)
    if backward < 2 or backward <= 3 * forward:
        return records
    log.warning(
        f"{path} has no header, and by its words the columns are {', '.join(languages[::-1])}. They are read so. "
        f"If that is wrong, add the header {', '.join(languages)}."
    )
    return [record._replace(source=record.target, target=record.source) for record in records]


def _starts_with_two_sides(records: Sequence[Record]) -> bool:
    """A third cell is no note if a stray comma has made it, or if the first column only numbers the rows."""
    same_width = len(records) > 1 and len({len(record.cells) for record in records}) == 1
    return same_width and not records[-1].cells[0].strip().isdigit()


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
