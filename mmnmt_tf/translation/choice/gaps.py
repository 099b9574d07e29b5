"""Fills a gap with the English word that best fits both its sentence and the photo."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.pretrained.gap_tables import Head, descriptions_before, gap_descriptions, gap_fillings, gap_kinds
from mmnmt_tf.text.codecs import lookup_table
from mmnmt_tf.text.gap_contexts import PRONOUNS, Contexts, neighbours
from mmnmt_tf.text.tokens import Tokens, folded, matches, space_before
from mmnmt_tf.translation.choice.similarity import SCALE, unit_vectors

# These were fitted to gaps in training and validation captions.
_PHOTO_WEIGHT = 0.5  # of plain similarity
# Of what each context says for a word, and for its kind. Contexts overlap, so they count for less than in naive Bayes.
_WORD_WEIGHT, _KIND_WEIGHT = 0.4, 0.3
_REPEAT = 1.5  # the cost of a word that the sentence already has, and that the photo shows for that reason
_SMOOTHING = 30  # occurrences, by which each context's counts lean towards the words' overall frequencies


class Candidates(NamedTuple):
    """Each field has a row for each gap of a batch."""

    token: tf.Tensor  # its place among the batch's tokens
    sentence: tf.Tensor
    log_prior: tf.Tensor  # (gaps, fillings), from the sentence alone, up to a constant
    descriptions: tf.Tensor  # (gaps, fillings): places in `gap_descriptions()`


def plain_similarity(vectors: Mapping[str, np.ndarray]) -> Head:
    """The head that needs no training."""
    rows = np.stack([vectors[each] for each in gap_descriptions()]).astype(np.float32)
    return Head(_PHOTO_WEIGHT * SCALE * rows, np.zeros(len(rows), np.float32))


class Gaps:
    def __init__(self, contexts: Contexts, head: Head) -> None:
        self.words = list(gap_fillings())
        places = {word: place for place, word in enumerate(self.words)}
        counts = np.zeros((len(contexts) + 1, len(places)), np.float32)  # row 0 is for an unknown context
        for row, seen in enumerate(contexts.values(), 1):
            for word in seen.keys() & places.keys():
                counts[row, places[word]] = seen[word]
        overall = (counts.sum(axis=0) + 1) / (counts.sum() + len(places))
        self._log_overall = np.log(overall)
        # Both are log p(it | context) / p(it), up to a constant. Where a dog may stand, so may a horse.
        same_kind = np.equal.outer(gap_kinds(), gap_kinds()).astype(np.float32)
        of_words = np.log(counts / overall + _SMOOTHING)
        of_kinds = np.log(counts @ same_kind / (overall @ same_kind) + 1)
        self._log_ratios = tf.Variable(_WORD_WEIGHT * of_words + _KIND_WEIGHT * of_kinds, trainable=False)
        self._rows = lookup_table(["", *contexts], tf.range(len(contexts) + 1), 0)
        before = descriptions_before()
        self._next_words = lookup_table(list(before), tf.range(len(before)), 0)
        self._descriptions = np.array(list(before.values()), np.int32)
        self._vectors, self._biases = tf.Variable(head.vectors, trainable=False), head.biases
        self.resources = [self._log_ratios, self._rows, self._next_words, self._vectors]

    def filled(self, sentences: tf.Tensor, features: tf.Tensor, has_photo: tf.Tensor) -> tf.Tensor:
        """Without a photo, a gap gets the likeliest word."""
        tokens, gaps = self.candidates(sentences)
        photos = unit_vectors(tf.gather(features, gaps.sentence))
        seen = tf.matmul(photos, self._vectors, transpose_b=True) + self._biases  # (gaps, descriptions)
        seen = tf.gather(seen, gaps.descriptions, batch_dims=1)
        evidence = tf.where(tf.gather(has_photo, gaps.sentence)[:, None], seen, 0.0)
        words = tf.gather(self.words, tf.argmax(gaps.log_prior + evidence, axis=1))
        words = space_before(tf.gather(tokens.text, gaps.token)) + words
        return tokens.join(tf.tensor_scatter_nd_update(tokens.text, gaps.token[:, None], words), "")

    def candidates(self, sentences: tf.Tensor) -> tuple[Tokens, Candidates]:
        tokens = Tokens.matching(sentences, r" ?(?:[\pL\pN_]+|[^ ])")
        keys, gaps = folded(tf.strings.strip(tokens.text)), tf.where(matches(tokens.text, " ?_{3,}"))[:, 0]
        following = tokens.following(keys, "")
        earlier, later = (tokens.neighbour(keys, step, "") for step in (-2, 2))
        contexts = neighbours(earlier, tokens.previous(keys, ""), keys, following, later)
        contexts += [tf.where(tokens.any_in_line(keys == each), each, "") for each in PRONOUNS]
        rows = self._rows.lookup(tf.gather(tf.stack(contexts, axis=1), gaps))  # (gaps, contexts)
        log_prior = self._log_overall + tf.reduce_sum(tf.gather(self._log_ratios, rows), axis=1)
        is_filling = tf.cast(keys[:, None] == tf.constant(self.words), tf.float32)  # (tokens, fillings)
        in_sentence = tf.math.unsorted_segment_sum(is_filling, tokens.line, tokens.line_count)
        log_prior -= _REPEAT * tf.minimum(tf.gather(in_sentence, tf.gather(tokens.line, gaps)), 1.0)
        descriptions = tf.gather(self._descriptions, self._next_words.lookup(tf.gather(following, gaps)))
        return tokens, Candidates(gaps, tf.gather(tokens.line, gaps), log_prior, descriptions)
