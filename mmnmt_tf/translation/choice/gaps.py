"""Fills a gap with the English word that best fits both its neighbours and the photo."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from mmnmt_tf.pretrained.meaning_tables import gap_fillings
from mmnmt_tf.text.codecs import lookup_table
from mmnmt_tf.text.gap_contexts import Contexts
from mmnmt_tf.text.tokens import Tokens, folded, matches, space_before
from mmnmt_tf.translation.choice.similarity import Similarity

PHOTO_WEIGHT = 0.5  # chosen on validation captions
_SMOOTHING = 5  # occurrences, by which each neighbour's counts lean towards the words' overall frequencies


class Gaps:
    def __init__(self, contexts: Contexts, vectors: Mapping[str, np.ndarray]) -> None:
        fillings = gap_fillings()
        self._words, self._similarity = list(fillings), Similarity(list(fillings.values()), vectors)
        places = {word: place for place, word in enumerate(self._words)}
        counts = np.zeros((len(contexts) + 1, len(places)), np.float32)  # row 0 is for an unknown neighbour
        for row, seen in enumerate(contexts.values(), 1):
            for word in seen.keys() & places.keys():
                counts[row, places[word]] = seen[word]
        overall = (counts.sum(axis=0) + 1) / (counts.sum() + len(places))
        self._log_overall = np.log(overall)
        self._log_counts = tf.Variable(np.log(counts + _SMOOTHING * overall), trainable=False)
        self._rows = lookup_table(["", *contexts], tf.range(len(contexts) + 1), 0)
        self.resources = [self._log_counts, self._rows, self._similarity.vectors]

    def filled(self, sentences: tf.Tensor, features: tf.Tensor, has_photo: tf.Tensor) -> tf.Tensor:
        """Without a photo, a gap gets the likeliest word."""
        tokens = Tokens.matching(sentences, r" ?(?:[\pL\pN_]+|[^ ])")
        keys, gaps = folded(tf.strings.strip(tokens.text)), tf.where(matches(tokens.text, " ?_{3,}"))[:, 0]
        neighbours = tokens.previous(keys, "") + " _", "_ " + tokens.following(keys, "")
        # By naive Bayes: p(word | both) ∝ p(word | previous) p(word | following) / p(word).
        before, after = (tf.gather(self._log_counts, self._rows.lookup(tf.gather(each, gaps))) for each in neighbours)
        sentence = tf.gather(tokens.line, gaps)
        every_word = tf.tile([tf.range(len(self._words))], [tf.size(gaps), 1])
        seen = self._similarity.log_odds(tf.gather(features, sentence), every_word)
        evidence = tf.where(tf.gather(has_photo, sentence)[:, None], PHOTO_WEIGHT * seen, 0.0)
        words = tf.gather(self._words, tf.argmax(before + after - self._log_overall + evidence, axis=1))
        words = space_before(tf.gather(tokens.text, gaps)) + words
        return tokens.join(tf.tensor_scatter_nd_update(tokens.text, gaps[:, None], words), "")
