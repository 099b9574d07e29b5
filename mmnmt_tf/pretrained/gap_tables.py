"""The words that may fill a gap, and the head that scores them against a photo. docs/photo-choice.md has the format."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from mmnmt_tf.pretrained.table_files import FOLDER, rows

HEAD = FOLDER / "gap_head.safetensors"


class Head(NamedTuple):
    """A description's score is its vector times the photo's, at unit length, plus its bias."""

    vectors: np.ndarray  # a row for each of `gap_descriptions()`
    biases: np.ndarray


def gap_fillings() -> dict[str, str]:
    """Each English word that may fill a gap, and its description."""
    return {row["en"]: row["description"] for row in rows("gaps.tsv")}


def gap_kinds() -> list[str]:
    """Of each filling, such as `animal`."""
    return [row["kind"] for row in rows("gaps.tsv")]


def gap_descriptions() -> list[str]:
    return list(dict.fromkeys(each for listed in _described_before().values() for each in listed))


def descriptions_before() -> dict[str, list[int]]:
    """By the word after a gap, each filling's place in `gap_descriptions()`. The first entry is for any other word."""
    places = {description: place for place, description in enumerate(gap_descriptions())}
    return {word: [places[each] for each in listed] for word, listed in _described_before().items()}


def trained_head() -> Head:
    """`tools/train_gap_head.py` writes it."""
    arrays = safetensors.numpy.load_file(HEAD)
    return Head(*(arrays[name].astype(np.float32) for name in Head._fields))


def _described_before() -> dict[str, list[str]]:
    """A photo has many colours, and `red shirt` asks for that of one thing."""
    fillings = rows("gaps.tsv")
    return {"": [row["description"] for row in fillings]} | {
        thing["next"]: [
            f"{row['en']} {thing['description']}" if row["kind"] == "colour" else row["description"] for row in fillings
        ]
        for thing in rows("coloured.tsv")
    }
