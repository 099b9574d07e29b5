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
    read = tf.where(tf.sequence_mask(source_lengths, tf.shape(sentences.source)[1]))
    written = tf.where(sentences.target != "")

    def by_row(values: tf.Tensor, sentence: tf.Tensor) -> tf.Tensor:
        return tf.RaggedTensor.from_value_rowids(values, tf.gather(line, sentence), lines, validate=False).to_tensor()

    def gathered(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        return by_row(tf.gather_nd(values, places), places[:, 0])

    source = gathered(sentences.source, read)
    before = tf.cumsum(source_lengths, exclusive=True)
    offsets = before - tf.gather(tf.math.segment_min(before, line), line)  # of each sentence in its line
    # Padding is dropped before the weights move, or each short sentence would need as much memory as the longest.
    own = tf.gather_nd(sentences.weights["words"], written)  # (written pieces, a sentence's positions)
    moved = _moved(own, tf.gather(offsets, written[:, 0]), tf.shape(source)[1])
    weights = {"words": by_row(moved, written[:, 0])}
    if "image" in sentences.weights:
        weights["image"] = gathered(sentences.weights["image"], written)
    if "pre_attention" in sentences.weights:
        weights["pre_attention"] = tf.math.segment_mean(sentences.weights["pre_attention"], line)
    return Alignment(source, gathered(sentences.target, written), weights, join_groups(sentences.choices, line, lines))


def _moved(rows: tf.Tensor, offsets: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """Each row, moved right by its offset, among zeros."""
    columns = tf.range(width) - offsets[:, None]
    # A zero is put on each side, and stands for all that lies beyond.
    return tf.gather(tf.pad(rows, [[0, 0], [1, 1]]), tf.clip_by_value(columns, -1, tf.shape(rows)[1]) + 1, batch_dims=1)
