"""Word embeddings."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="mmnmt")
class Embedding(keras.layers.Layer):
    """One row for each word. The output layer's matrix is one too, so that tying them is sharing one.

    Args:
        words: Size of the vocabulary.
        width: E.
        scale: Multiply by √E on the way in. `rows` is never scaled.

        vectors = Embedding(words=1000, width=512)(ids)  # (..., 512)
    """

    def __init__(self, *, words: int, width: int, scale: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.factor = width**0.5 if scale else 1.0
        self.table = self.add_weight(shape=(words, width), initializer="glorot_uniform", name="table", autocast=False)
        self.built = True

    def rows(self, ids: tf.Tensor) -> tf.Tensor:
        # From the tensor: a variable that is gathered from is copied whenever a tied output layer reads it whole.
        return tf.cast(tf.gather(tf.convert_to_tensor(self.table.value), ids), self.compute_dtype)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return self.rows(ids) * self.factor
