"""Where a model looked, gathered from a line's sentences into one table for the line."""

from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.model.interfaces import AttentionMaps
from mmnmt_tf.text.tokens import join_groups


class Alignment(NamedTuple):
    source: tf.Tensor  # (rows, source pieces), each sentence with its end mark, padded with ""
    target: tf.Tensor  # (rows, target pieces), without end marks, padded with ""
    weights: AttentionMaps  # "words" and "image" (rows, target pieces, positions); "pre_attention" (rows, positions)
    choices: tf.Tensor  # (rows,): a line of text for each word that the photo decided


def by_line(sentences: Alignment, source_lengths: tf.Tensor, line: tf.Tensor) -> Alignment:
    """`line` is each sentence's row in the result. A word attends only within its sentence."""
    lines = tf.reduce_max(line) + 1
    read = tf.sequence_mask(source_lengths, tf.shape(sentences.source)[1])
    written = tf.not_equal(sentences.target, "")

    def gathered(values: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
        places = tf.where(kept)
        rows = tf.gather(line, places[:, 0])
        return tf.RaggedTensor.from_value_rowids(tf.gather_nd(values, places), rows, lines, validate=False).to_tensor()

    source = gathered(sentences.source, read)
    before = tf.cumsum(source_lengths, exclusive=True)
    offsets = before - tf.gather(tf.math.segment_min(before, line), line)  # of each sentence in its line
    moves = tf.one_hot(offsets[:, None] + tf.range(tf.shape(read)[1]), tf.shape(source)[1])  # (sentences, own, line's)
    weights = {"words": gathered(sentences.weights["words"] @ moves, written)}
    if "image" in sentences.weights:
        weights["image"] = gathered(sentences.weights["image"], written)
    if "pre_attention" in sentences.weights:
        weights["pre_attention"] = tf.math.segment_mean(sentences.weights["pre_attention"], line)
    return Alignment(source, gathered(sentences.target, written), weights, join_groups(sentences.choices, line, lines))
