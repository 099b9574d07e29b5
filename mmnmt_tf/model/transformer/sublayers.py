"""What the Transformer's encoder and decoder are both made of. Their products have no biases."""

from typing import Any, NamedTuple

import tensorflow as tf

from mmnmt_tf.fast.int8 import Int8Matrix
from mmnmt_tf.fast.small_ops import batch_matmul, softmax
from mmnmt_tf.fast.xla import compiling, fused_by_row
from mmnmt_tf.layers.base import BaseLayer, with_leading_axes_of
from mmnmt_tf.model.interfaces import LivePlaces


class KeysAndValues(NamedTuple):
    keys: tf.Tensor  # (batch, heads, positions, head size)
    values: tf.Tensor


class MultiHeadAttention(BaseLayer):
    """softmax(Q Kᵀ / √d) V for each head. The caller projects the joined heads, since it may first fuse them."""

    def __init__(self, *, width: int, heads: int, memory_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.heads, self.head_size = width, heads, width // heads
        self.query = self.linear(width, width)
        self.key = self.linear(memory_size, width)
        self.value = self.linear(memory_size, width)
        self.built = True

    def keys_and_values(self, memory: tf.Tensor, gain: tf.Tensor | None = None, padded: bool = True) -> KeysAndValues:
        """From (batch, positions, memory_size), of which each position counts `gain` times."""
        projected = self.key(memory), self.value(memory)
        # Scaling after the product, never before, leaves frozen features without a gradient.
        found = (self._by_head(x if gain is None else x * gain[..., None]) for x in projected)
        return KeysAndValues(*(tf.cast(x, tf.float64) if padded and self._is_exact else x for x in found))

    def attend(
        self,
        x: tf.Tensor,
        memory: KeysAndValues,
        mask: tf.Tensor,
        bias: tf.Tensor | None = None,
        live: LivePlaces | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """For x (batch, queries, width) and a mask that broadcasts to (batch, queries, positions).

        `bias` (heads, queries, positions) is added to the scores. With `live`, x is (live hypotheses, 1, width).
        Returns the joined heads, in the shape of x, and their mean weights (batch, queries, positions).
        """
        queries, exact = self.query(x), tf.float64 if self._is_exact else tf.float32
        if live:
            queries = tf.gather(queries[:, 0], live.rows)  # (batch, beam, width)
        queries = tf.cast(self._by_head(queries), memory.keys.dtype)  # (batch, heads, queries, head size)
        scores = batch_matmul(queries, memory.keys, transpose_b=True)  # (batch, heads, queries, positions)
        scores = tf.cast(scores, exact) * self.head_size**-0.5
        scores = scores if bias is None else scores + tf.cast(bias, exact)
        weights = softmax(tf.where(mask[:, None], scores, tf.constant(-1e9, exact)))
        contexts = batch_matmul(tf.cast(weights, queries.dtype), memory.values)  # (batch, heads, queries, head size)
        joined = tf.reshape(tf.transpose(tf.cast(contexts, x.dtype), [0, 2, 1, 3]), [-1, self.width])
        joined = tf.gather(joined, live.places) if live else joined
        return with_leading_axes_of(x, joined), tf.cast(tf.reduce_mean(weights, axis=1), tf.float32)

    @property
    def _is_exact(self) -> bool:
        """Padding changes the last bit of a sum, and rounding to int8 would magnify that until a word changed."""
        return isinstance(self.query.rounded, Int8Matrix)

    def _by_head(self, x: tf.Tensor) -> tf.Tensor:
        shape = [tf.shape(x)[0], tf.shape(x)[1], self.heads, self.head_size]
        return tf.transpose(tf.reshape(x, shape), [0, 2, 1, 3])


class FeedForward(BaseLayer):
    """W2 ReLU(W1 x)"""

    def __init__(self, *, width: int, inner_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.first = self.linear(width, inner_size)
        self.second = self.linear(inner_size, width)
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.second(tf.nn.relu(self.first(x)))


def rms_norm(x: tf.Tensor) -> tf.Tensor:
    """x over its root mean square (Zhang and Sennrich, 2019), with no gain: the next product can learn one."""
    return fused_by_row(_normed, x)


def _normed(rows: tf.Tensor) -> tf.Tensor:
    exact = tf.cast(rows, tf.float32)
    squares = tf.reduce_mean(exact * exact, axis=1, keepdims=True) + 1e-5
    # In float32, TensorFlow's root differs in its last bit with a row's place in the batch.
    factors = tf.math.rsqrt(squares if compiling() else tf.cast(squares, tf.float64))
    return tf.cast(exact * tf.cast(factors, tf.float32), rows.dtype)
