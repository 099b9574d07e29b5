"""Reads a user's terms and their translations."""

import csv
import os
from pathlib import Path

from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import user_path
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.tokenizers import Lossless

_MOST_WORDS = 12
_SOURCE_HEADINGS = {"source", "term", "source term", "english"}
_TARGET_HEADINGS = {"target", "translation", "target term", "german"}


def glossary_for(run: RunFolder, path: str | os.PathLike[str] | None) -> dict[str, str] | None:
    if path is None:
        return None
    config = run.config()
    if not config.text.literals:
        raise InputError(f"{run} cannot follow a glossary. Use en-de, or a run that was trained with text.literals.")
    return read_glossary(user_path(path), (config.data.source_language, config.data.target_language))


def read_glossary(path: Path, languages: tuple[str, str]) -> dict[str, str]:
    """Two columns, parted by a tab, a semicolon or a comma. A header is optional, and may turn their order."""
    lines = read_lines(path)
    first = next((line for line in lines if line.strip()), "")
    delimiter = next((each for each in "\t;" if each in first), ",")
    terms: dict[str, str] = {}
    target_first = False
    for number, line in enumerate(lines, 1):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        cells = [" ".join(Lossless().tokenize(cell)) for cell in cells]
        names = [cell.lower() for cell in cells[:2]]
        if not any(cells):
            continue
        if not terms and set(names) <= _SOURCE_HEADINGS | _TARGET_HEADINGS | set(languages):
            target_first = names[0] in _TARGET_HEADINGS | {languages[1]}
            continue
        if len(cells) < 2 or not all(cells[:2]) or any(cells[2:]):
            raise InputError(
                f"{path}, line {number}: write a term, a tab or a comma, and its translation. "
                'Put a term that holds a comma in "…".'
            )
        written, translation = (cells[1], cells[0]) if target_first else (cells[0], cells[1])
        term = written.lower()
        if len(term.split()) > _MOST_WORDS:
            raise InputError(f"{path}, line {number}: a term has at most {_MOST_WORDS} words. Shorten it.")
        if terms.setdefault(term, translation) != translation:
            raise InputError(f"{path}, line {number}: {written} is {terms[term]} on an earlier line. Keep one of them.")
    if not terms:
        raise InputError(f"{path} holds no terms. Write a term, a tab or a comma, and its translation on each line.")
    return terms
