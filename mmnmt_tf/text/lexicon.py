"""Which words translate which: learnt from sentence pairs, or read from a user's file."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np

from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.moses import Moses

_ROUNDS = 5

_COLOUR_STEMS = {
    "black": "schwarz",
    "blue": "blau",
    "brown": "braun",
    "gray": "grau",
    "green": "grün",
    "grey": "grau",
    "orange": "orangefarben",
    "pink": "pinkfarben",
    "purple": "violett",
    "red": "rot",
    "white": "weiß",
    "yellow": "gelb",
}
_OTHER_STEMS = {
    "orange": ["orang", "orangen"],
    "pink": ["pink", "rosa", "rosafarben"],
    "purple": ["lila", "lilafarben"],
}
COLOURS = {
    word: sorted(
        {each + ending for each in [stem, *_OTHER_STEMS.get(word, [])] for ending in ("", "e", "em", "en", "er", "es")}
    )
    for word, stem in _COLOUR_STEMS.items()
}


def likely_translations[Word: Hashable](
    sources: Sequence[Sequence[Word]], targets: Sequence[Sequence[Word]], count: int
) -> dict[Word, list[Word]]:
    """Each source word's likeliest target words, best first, by IBM model 1 without an empty word."""
    source_words, source_ids = _numbered(sources)
    target_words, target_ids = _numbered(targets)
    # One link for each pairing of a target token with a source token of its sentence.
    links = [np.add.outer(t, s * len(target_words)).ravel() for s, t in zip(source_ids, target_ids, strict=True)]
    pairs, pair_of_link = np.unique(np.concatenate(links), return_inverse=True)
    links_per_token = np.repeat([len(s) for s in source_ids], [len(t) for t in target_ids])
    token_of_link = np.repeat(np.arange(len(links_per_token)), links_per_token)
    source_of_pair, target_of_pair = np.divmod(pairs, len(target_words))

    probability = np.ones(len(pairs))
    for _ in range(_ROUNDS):
        weight = probability[pair_of_link]
        expected = np.bincount(pair_of_link, weight / np.bincount(token_of_link, weight)[token_of_link])
        probability = expected / np.bincount(source_of_pair, expected)[source_of_pair]

    order = np.lexsort((-probability, source_of_pair))
    groups = np.split(order, np.flatnonzero(np.diff(source_of_pair[order])) + 1)
    return {
        source_words[source_of_pair[group[0]]]: [target_words[word] for word in target_of_pair[group[:count]]]
        for group in groups
    }


def _numbered[Word: Hashable](sentences: Sequence[Sequence[Word]]) -> tuple[list[Word], list[np.ndarray]]:
    numbers: dict[Word, int] = {}
    ids = [np.array([numbers.setdefault(word, len(numbers)) for word in words], np.int64) for words in sentences]
    return list(numbers), ids


def read_word_list(path: Path, source: Moses, target: Moses) -> dict[str, list[str]]:
    """Lines of a source word and its target forms, tokenised as sentences are."""
    entries: dict[str, list[str]] = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        word, *forms = line.split()
        if not forms:
            raise InputError(f"{path}, line {number}: write a source word, a space or a tab, and its translation.")
        entries.setdefault(" ".join(source.tokenize(word)), []).extend(" ".join(target.tokenize(f)) for f in forms)
    if not entries:
        raise InputError(f"{path} is empty. Write a source word and its translation on each line.")
    return entries
