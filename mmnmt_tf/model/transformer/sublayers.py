"""What the Transformer's encoder and decoder are both made of. Their products have no biases."""

from typing import Any, NamedTuple

import tensorflow as tf

from mmnmt_tf.fast.small_ops import batch_matmul, softmax
from mmnmt_tf.fast.xla import fused_by_row
from mmnmt_tf.layers.base import BaseLayer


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

    def keys_and_values(self, memory: tf.Tensor, gain: tf.Tensor | None = None) -> KeysAndValues:
        """From (batch, positions, memory_size), of which each position counts `gain` times."""
        projected = self.key(memory), self.value(memory)
        # Scaling after the product, never before, leaves frozen features without a gradient.
        return KeysAndValues(*(self._by_head(x if gain is None else x * gain[..., None]) for x in projected))

    def attend(
        self, x: tf.Tensor, memory: KeysAndValues, mask: tf.Tensor, bias: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """For x (batch, queries, width) and a mask that broadcasts to (batch, queries, positions).

        `bias` (heads, queries, positions) is added to the scores.
        Returns the joined heads (batch, queries, width), and their mean weights (batch, queries, positions).
        """
        queries = self._by_head(self.query(x))  # (batch, heads, queries, head size)
        scores = batch_matmul(queries, memory.keys, transpose_b=True)  # (batch, heads, queries, positions)
        scores = tf.cast(scores, tf.float32) * self.head_size**-0.5
        weights = softmax(tf.where(mask[:, None], scores if bias is None else scores + bias, -1e9))
        contexts = batch_matmul(tf.cast(weights, queries.dtype), memory.values)  # (batch, heads, queries, head size)
        joined = tf.reshape(tf.transpose(contexts, [0, 2, 1, 3]), [tf.shape(x)[0], tf.shape(x)[1], self.width])
        return joined, tf.reduce_mean(weights, axis=1)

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
    return tf.cast(exact * tf.math.rsqrt(tf.reduce_mean(exact * exact, axis=1, keepdims=True) + 1e-5), rows.dtype)
