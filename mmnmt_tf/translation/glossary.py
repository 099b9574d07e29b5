"""The glossary that a run is to follow."""

import os
from collections.abc import Mapping

from mmnmt_tf.data.glossary import read_glossary
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.meaning_tables import Meaning, Meanings
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import user_path
from mmnmt_tf.text.lines import checked_line
from mmnmt_tf.text.tokenizers import Lossless

Entries = Mapping[str, str | list[Meaning]]  # a term's one translation, or the meanings among which a photo chooses
Glossary = str | os.PathLike[str] | Mapping[str, str]


def glossary_for(run: RunFolder, glossary: Glossary | None) -> Entries | None:
    """From a table's path, or from the terms and their translations."""
    if glossary is None:
        return None
    config = run.config()
    if not (config.text.literals or config.model.base):
        raise InputError(f"{run} cannot follow a glossary. Use a preset, or a run that was trained with text.literals.")
    if not isinstance(glossary, Mapping):
        entries = read_glossary(user_path(glossary), (config.data.source_language, config.data.target_language))
        if (described := meanings_in(entries)) and not config.decode.meanings:
            raise InputError(
                f"{glossary} gives {next(iter(described))} several meanings, and {run} cannot choose among them. "
                "Keep one, or use a run with decode.meanings."
            )
        return entries
    terms = {}
    for row in glossary.items():
        term, translation = (" ".join(Lossless().tokenize(checked_line(each, "The glossary"))) for each in row)
        if not (term and translation):
            raise InputError(f"The glossary has a blank term or translation: {row!r:.80}. Fill it in, or leave it out.")
        terms[term] = translation
    return terms


def fixed_terms(entries: Entries) -> dict[str, str]:
    return {term: each for term, each in entries.items() if isinstance(each, str)}


def meanings_in(entries: Entries) -> Meanings:
    return {term: each for term, each in entries.items() if not isinstance(each, str)}
