"""Finds a table from which fine-tuning would learn nothing, or the wrong thing. It needs no TensorFlow."""

import logging
from collections import defaultdict
from pathlib import Path

from mmnmt_tf.config import Config
from mmnmt_tf.data.subcorpora import Subcorpus
from mmnmt_tf.errors import InputError
from mmnmt_tf.training.finetuning.language_guess import likeliest_language, name_of

log = logging.getLogger(__name__)

_TOLERATED = 0.01  # share of the captions that may have several translations, as some do in any large corpus
_LISTED = 5


def check_table(config: Config, table: Path, rows: Subcorpus) -> None:
    complete = [
        place for place, pair in enumerate(zip(rows.source, rows.target, strict=True)) if all(map(str.strip, pair))
    ]
    _check_languages(config, table, rows)
    _check_contradictions(config, rows, complete)
    if len({_spaced(rows.source[place]).lower() for place in complete}) < 2:
        raise InputError(
            f"{table} has {'only one' if complete else 'no'} caption with a translation, which is too few to learn "
            "from. Add more rows. To fix one sentence or term, give the table to `translate` as --glossary."
        )


def _check_languages(config: Config, table: Path, rows: Subcorpus) -> None:
    data = config.data
    wanted = data.source_language, data.target_language
    columns = data.source_column or wanted[0], data.target_column or wanted[1]
    found = likeliest_language(rows.source, wanted[0]), likeliest_language(rows.target, wanted[1])
    direction = f"this model translates {name_of(wanted[0])} into {name_of(wanted[1])}"
    if found != wanted and found == wanted[::-1]:
        raise InputError(
            f"{table} is in the wrong direction: its column {columns[0]} is in {name_of(wanted[1])} and {columns[1]} "
            f"in {name_of(wanted[0])}, but {direction}. Swap the two headings, or add "
            f"--source-column {columns[1]} --target-column {columns[0]}."
        )
    for side, column, language, expected in zip(("source", "target"), columns, found, wanted, strict=True):
        if language and language != expected:
            raise InputError(
                f"{table}: the column {column} seems to be in {name_of(language)}, but {direction}. Name another "
                f"column with --{side}-column, or start from another model: `mmnmt models` lists them."
            )


def _check_contradictions(config: Config, rows: Subcorpus, complete: list[int]) -> None:
    """An adapter is to give each row back, which it cannot do for both. Another model may learn from both."""
    groups: defaultdict[object, dict[str, int]] = defaultdict(dict)
    for place in complete:
        photo = rows.photos[place] if rows.photos else None
        groups[_spaced(rows.source[place]), photo].setdefault(_spaced(rows.target[place]), place)
    origin, clashes = rows.origins["source"], [list(found.values()) for found in groups.values() if len(found) > 1]
    if not clashes:
        return
    lines = [
        f"{origin.of(first)} and {origin.numbers[second]} contradict each other: “{rows.source[first]}” is both "
        f"“{rows.target[first]}” and “{rows.target[second]}”."
        for first, second, *_ in clashes[:_LISTED]
    ]
    lines += [f"So do {len(clashes) - _LISTED:,} more."] if len(clashes) > _LISTED else []
    if config.model.base and len(clashes) > _TOLERATED * len(groups):
        fix = "Keep one row for each. If the photo is to decide, put the word in a glossary with descriptions."
        raise InputError("\n".join([*lines, fix]))
    log.warning("\n".join(["Warning: some captions have several translations, and all are trained on.", *lines]))


def _spaced(cell: str) -> str:
    return " ".join(cell.split())
