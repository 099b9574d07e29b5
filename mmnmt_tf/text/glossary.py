"""Finds a glossary's terms among the tokens of a batch."""

from collections.abc import Mapping

import tensorflow as tf

from mmnmt_tf.text.codecs import lookup_table
from mmnmt_tf.text.tokens import CUT, Tokens


class Glossary:
    """`terms` gives the translation of each term, whose tokens' keys are joined by spaces."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self.table = lookup_table([CUT, *terms], ["", *terms.values()], "")
        self._lengths = sorted({term.count(" ") + 1 for term in terms}, reverse=True)

    def find(self, tokens: Tokens, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The translation at each term's first token, and the tokens that terms cover. The longest term wins."""
        translation, covered = tf.fill(tf.shape(keys), ""), tf.zeros_like(keys, tf.bool)
        for length in self._lengths:
            free = tf.where(covered, CUT, keys)
            phrases = tf.strings.join([free, *(tokens.neighbour(free, k, CUT) for k in range(1, length))], " ")
            found = self.table.lookup(phrases)
            starts = found != ""
            for k in range(1, length):  # of two that overlap, the first
                starts &= ~tokens.neighbour(starts, -k, False)
            translation, covered = tf.where(starts, found, translation), covered | starts
            for k in range(1, length):
                covered |= tokens.neighbour(starts, -k, False)
        return translation, covered
