"""Two ways of telling a Transformer the order of the words."""

from typing import Any

import numpy as np
import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer

_BUCKETS, _FARTHEST = 32, 128


def with_positions(words: tf.Tensor, first: tf.Tensor | int = 0) -> tf.Tensor:
    """Add sinusoids to (batch, time, width): sines in the first half of the width, and cosines in the second."""
    half = words.shape[-1] // 2
    frequencies = np.float32(10_000 ** (-np.arange(half) / half))
    angles = tf.cast(first + tf.range(tf.shape(words)[1]), tf.float32)[:, None] * frequencies  # (time, half)
    return words + tf.cast(tf.concat([tf.sin(angles), tf.cos(angles)], axis=1), words.dtype)


class RelativePositions(BaseLayer):
    """T5's way: each head adds a learnt number to its scores, for the distance from the query to the key."""

    def __init__(self, *, heads: int, looks_ahead: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table = self.add_weight(shape=(_BUCKETS, heads), initializer="zeros", name="table", autocast=False)
        offsets = np.arange(-_FARTHEST, _FARTHEST + 1)  # the key's place less the query's
        if looks_ahead:
            self._buckets = _bucket(np.abs(offsets), _BUCKETS // 2) + (offsets > 0) * (_BUCKETS // 2)
        else:
            self._buckets = _bucket(np.maximum(-offsets, 0), _BUCKETS)
        self.built = True

    def bias(self, queries: tf.Tensor, first: tf.Tensor | int = 0) -> tf.Tensor:
        """(heads, queries, first + queries), for queries that follow `first` earlier words."""
        offsets = tf.range(first + queries) - (first + tf.range(queries))[:, None]
        buckets = tf.gather(self._buckets, tf.clip_by_value(offsets, -_FARTHEST, _FARTHEST) + _FARTHEST)
        return tf.gather(tf.transpose(self.table.value), buckets, axis=1)


def _bucket(distances: np.ndarray, count: int) -> np.ndarray:
    """Half of the buckets hold one short distance each. The others grow wider with the distance's logarithm."""
    exact = count // 2
    share = np.log2(np.maximum(distances, exact) / exact) / np.log2(_FARTHEST / exact)
    return np.where(distances < exact, distances, np.minimum(exact + (share * exact).astype(int), count - 1))
