"""What the Transformer's encoder and decoder are both made of. Their products have no biases."""

from typing import Any, NamedTuple

import tensorflow as tf

from mmnmt_tf.fast.exact_sums import on_grid, shares_on_grid, vectors_on_grid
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
        keys, values = self.key(memory), self.value(memory)
        if padded and isinstance(matrix := self.value.rounded, Int8Matrix):
            return KeysAndValues(vectors_on_grid(self._by_head(keys)), self._by_head(on_grid(values, matrix.bounds)))
        # Scaling after the product, never before, leaves frozen features without a gradient.
        return KeysAndValues(*(self._by_head(x if gain is None else x * gain[..., None]) for x in (keys, values)))

    def attend(
        self,
        x: tf.Tensor,
        memory: KeysAndValues,
        mask: tf.Tensor,
        bias: tf.Tensor | None = None,
        live: LivePlaces | None = None,
        padded: bool = True,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """For x (batch, queries, width) and a mask that broadcasts to (batch, queries, positions).

        `bias` (heads, queries, positions) is added to the scores. With `live`, x is (live hypotheses, 1, width).
        `padded` is what the memory was made with. Only a translation that is written word by word has no padding.
        Returns the joined heads, in the shape of x, and their mean weights (batch, queries, positions).
        """
        queries, is_int8 = self.query(x), isinstance(self.query.rounded, Int8Matrix)
        if live:
            queries = tf.gather(queries[:, 0], live.rows)  # (batch, beam, width)
        queries = self._by_head(queries)  # (batch, heads, queries, head size)
        is_exact, wide = is_int8 and padded, tf.float64 if is_int8 else tf.float32  # see exact_sums.py
        product = tf.matmul if is_exact else batch_matmul
        scores = product(vectors_on_grid(queries) if is_exact else queries, memory.keys, transpose_b=True)
        scores = tf.cast(scores, wide) * self.head_size**-0.5  # (batch, heads, queries, positions)
        scores = scores if bias is None else scores + tf.cast(bias, wide)
        weights = softmax(tf.where(mask[:, None], scores, tf.constant(-1e9, wide)))
        shares = tf.cast(weights, x.dtype)
        contexts = product(shares_on_grid(shares) if is_exact else shares, memory.values)  # as the queries
        joined = tf.reshape(tf.transpose(contexts, [0, 2, 1, 3]), [-1, self.width])
        joined = tf.gather(joined, live.places) if live else joined
        return with_leading_axes_of(x, joined), tf.cast(tf.reduce_mean(weights, axis=1), tf.float32)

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
