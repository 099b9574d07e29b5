"""Translates a caption only once, however often it comes with the same photo."""

from collections import OrderedDict
from pathlib import Path

from mmnmt_tf.translation.jobs.journal import Found, Translate
from mmnmt_tf.translation.jobs.rows import Row

REMEMBERED = 20_000  # different captions, so that memory stays level

_Key = tuple[str, Path | None]


def once_each(translate: Translate, by_photo: bool) -> Translate:
    """Nothing is found for a blank caption, whose photo then need not be encoded."""
    known = OrderedDict[_Key, Found]()

    def translate_new(rows: list[Row]) -> list[Found]:
        keys = [(row.record.source, row.photo if by_photo else None) for row in rows]
        if new := {key: row for key, row in zip(keys, rows, strict=True) if key[0].strip() and key not in known}:
            known.update(zip(new, translate(list(new.values())), strict=True))
        found = [known.get(key, []) for key in keys]
        for key in filter(known.__contains__, keys):
            known.move_to_end(key)
        while len(known) > REMEMBERED:
            known.popitem(last=False)
        return found

    return translate_new
