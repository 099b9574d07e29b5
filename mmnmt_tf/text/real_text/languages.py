"""Tells a sentence that is already in the target language by its words."""

import re
from collections import Counter
from collections.abc import Sequence

import tensorflow as tf

from mmnmt_tf.text.codecs import lookup_table
from mmnmt_tf.text.tokens import Tokens, folded

_SOURCE, _TARGET = 1, 2
_FEWEST = 3  # occurrences on a word's own side
_RATIO = 20  # to those on the other side


def learn_languages(sources: Sequence[str], targets: Sequence[str]) -> dict[str, int]:
    """The words that belong to one side of the corpus. Names and loan words belong to neither."""
    ours, theirs = (Counter(re.findall(r"[^\W\d_]+", " ".join(side).lower())) for side in (sources, targets))
    return {
        word: side
        for side, own, other in ((_SOURCE, ours, theirs), (_TARGET, theirs, ours))
        for word, count in sorted(own.items())
        if count >= max(_FEWEST, _RATIO * other[word])
    }


class Languages:
    def __init__(self, sides: dict[str, int]) -> None:
        self.table = lookup_table(["", *sides], tf.constant([0, *sides.values()]), 0)

    def is_source_word(self, words: tf.Tensor) -> tf.Tensor:
        return self.table.lookup(words) == _SOURCE

    def in_target_language(self, tokens: Tokens) -> tf.Tensor:
        """For each line. One word is too little, since `wand` or `hose` is a word of two languages."""
        sides = self.table.lookup(folded(tf.strings.strip(tokens.text)))
        source, target = (tokens.count_in_line(sides == side) for side in (_SOURCE, _TARGET))
        return (target >= 2) & (target > 3 * source)
