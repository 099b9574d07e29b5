"""Word embeddings."""

from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.fast.int8 import Int8Matrix
from mmnmt_tf.layers.adapters import AddedRows
from mmnmt_tf.layers.base import with_kernels


@keras.saving.register_keras_serializable(package="mmnmt")
class Embedding(keras.layers.Layer):
    """One row for each word. The output layer's matrix is one too, so that tying them is sharing one.

    Args:
        words: Size of the vocabulary.
        width: E.
        scale: Multiply by √E on the way in. `rows` is never scaled.
        added: How many of the words, the last ones, have their rows in an adapter.

        vectors = Embedding(words=1000, width=512)(ids)  # (..., 512)
    """

    def __init__(self, *, words: int, width: int, scale: bool = False, added: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = width**0.5 if scale else 1.0
        initializer = "glorot_uniform" if with_kernels.get() else "zeros"  # drawing 25M numbers takes a second
        self.table = self.add_weight(
            shape=(words - added, width), initializer=initializer, name="table", autocast=False
        )
        self.adapter = AddedRows(added, width, dtype=self.dtype_policy, name="adapter") if added else None
        self.rounded: Int8Matrix | None = None  # the table's transpose, for `products`
        self.built = True

    def rows(self, ids: tf.Tensor) -> tf.Tensor:
        if self.adapter is None:
            return self._own_rows(ids)
        own = self.table.shape[0]
        added = tf.gather(self.adapter.table(), tf.maximum(ids - own, 0))
        return tf.where(ids[..., None] < own, self._own_rows(tf.minimum(ids, own - 1)), added)

    def _own_rows(self, ids: tf.Tensor) -> tf.Tensor:
        # From the tensor: a variable that is gathered from is copied whenever a tied output layer reads it whole.
        return tf.cast(tf.gather(tf.convert_to_tensor(self.table.value), ids), self.compute_dtype)

    def products(self, x: tf.Tensor) -> tf.Tensor:
        """Of x (rows, width) with every word's row: (rows, words)."""
        if self.rounded:
            return self.rounded(x)
        own = tf.matmul(x, tf.cast(self.table, x.dtype), transpose_b=True)
        if self.adapter is None:
            return own
        return tf.concat([own, tf.matmul(x, self.adapter.table(), transpose_b=True)], axis=1)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return self.rows(ids) * self.factor
