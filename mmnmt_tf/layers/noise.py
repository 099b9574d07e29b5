"""Randomness that follows from the seed and the step, so that there is no random state to save."""

import zlib
from typing import NamedTuple

import tensorflow as tf


class Noise(NamedTuple):
    seed: tf.Tensor  # (2,): the run's seed and the step
    first_row: tf.Tensor  # where this replica's rows start in the global batch

    def at(self, site: str) -> "Noise":
        """Independent noise for one place in the model."""
        return self._replace(seed=tf.random.fold_in(self.seed, zlib.crc32(site.encode()) >> 1))

    def uniform(self, shape: list[tf.Tensor | int]) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, self.seed, alg="philox")

    def keep(self, rate: float, shape: list[tf.Tensor | int], dtype: tf.DType) -> tf.Tensor:
        """A scaled dropout mask. A sentence's mask is the same however the batch is split between devices."""
        draws = self.uniform([self.first_row + shape[0], *shape[1:]])[self.first_row :]
        return tf.cast(draws >= rate, dtype) / (1 - rate)


class Dropout(NamedTuple):
    rate: float
    variational: bool = False

    def apply(self, x: tf.Tensor, noise: Noise | None, site: str) -> tf.Tensor:
        """Drop from x (batch, time, width). There is no noise outside training."""
        if noise is None or not self.rate:
            return x
        steps = 1 if self.variational else tf.shape(x)[1]
        return x * noise.at(site).keep(self.rate, [tf.shape(x)[0], steps, x.shape[2]], x.dtype)
