"""The few weights that train while a pretrained model stays as it is. `runs/adapters.py` initialises them."""

from typing import Any

import keras
import tensorflow as tf


class LowRankUpdate(keras.layers.Layer):
    """x (scale ⊙ A) B, to add to a frozen matrix's product (Hu et al., 2022)."""

    def __init__(self, inputs: int, units: int, rank: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = self.add_weight(shape=(inputs, 1), initializer="ones", trainable=False, name="scale")
        self.down = self.add_weight(shape=(inputs, rank), initializer="zeros", name="down")
        self.up = self.add_weight(shape=(rank, units), initializer="zeros", name="up")
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.matmul(tf.matmul(x, self.scale * self.down), self.up)


class AddedRows(keras.layers.Layer):
    """Embeddings for the pieces that a frozen table lacks."""

    def __init__(self, count: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = self.add_weight(shape=(1,), initializer="ones", trainable=False, name="scale")
        self.rows = self.add_weight(shape=(count, width), initializer="zeros", name="rows")
        self.built = True

    def table(self) -> tf.Tensor:
        return tf.cast(self.scale.value * self.rows.value, self.compute_dtype)
