"""The tables that let a photo choose a word, and their descriptions' vectors. docs/photo-choice.md has the format."""

import json
from typing import NamedTuple

import numpy as np
import safetensors

from mmnmt_tf.pretrained.gap_tables import gap_descriptions
from mmnmt_tf.pretrained.table_files import FOLDER, rows

VECTORS = FOLDER / "vectors.safetensors"
LANGUAGES = ("de", "fr")
_MIXED_GROUP = "men and women together"


class Meaning(NamedTuple):
    translations: list[str]  # the usual one first, and then its synonyms. None means that nothing is to change.
    description: str  # what a photo of it shows
    cues: list[str]  # words that show, in a caption, that it is meant
    is_noun: bool = True


Meanings = dict[str, list[Meaning]]  # by word


def ambiguous_words(language: str) -> Meanings:
    words: Meanings = {}
    for row in rows("meanings.tsv"):
        is_noun = row["de"][0].isupper() or row["de"].startswith(("der ", "die ", "das "))
        meaning = Meaning(row[language].split("|"), row["description"], row["cues"].split(), is_noun)
        words.setdefault(row["en"], []).append(meaning)
    return {word: found for word, found in words.items() if len({each.translations[0] for each in found}) > 1}


def people(language: str) -> Meanings:
    words = {}
    for row in rows("people.tsv"):
        masculine, feminine = row[language].split("|")
        if masculine != feminine:
            words[row["en"]] = [
                Meaning([masculine], f"a male {row['en']}", []),
                Meaning([feminine], f"a female {row['en']}", []),
                Meaning([], _MIXED_GROUP, []),
            ]
    return words


def descriptions() -> list[str]:
    """All that need a vector."""
    tables = [table(language) for table in (ambiguous_words, people) for language in LANGUAGES]
    of_meanings = {each.description for table in tables for found in table.values() for each in found}
    return sorted(of_meanings | set(gap_descriptions()))


def stored_vectors() -> dict[str, np.ndarray]:
    """SigLIP's, at unit length, by description. `tools/embed_meanings.py` writes them."""
    with safetensors.safe_open(VECTORS, "numpy") as file:
        vectors = file.get_tensor("lowest") + file.get_tensor("step") * file.get_tensor("levels")
        return dict(zip(json.loads(file.metadata()["descriptions"]), vectors, strict=True))
