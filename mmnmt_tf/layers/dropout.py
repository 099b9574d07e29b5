"""Randomness that follows from the seed and the step. Keras's own has a state, which would break exact resuming."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.xla import fused_by_row


class RandomKey(NamedTuple):
    seed: tf.Tensor  # (2,): the run's seed and the step
    first_row: tf.Tensor  # where this replica's rows start in the global batch

    def uniform(self, shape: list[tf.Tensor | int]) -> tf.Tensor:
        return tf.random.stateless_uniform(shape, self.seed, alg="philox")

    def dropout_mask(self, rate: float, shape: list[tf.Tensor | int], dtype: tf.DType) -> tf.Tensor:
        """Already scaled. A sentence's mask is the same however the batch is split between devices."""
        draws = self.uniform([self.first_row + shape[0], *shape[1:]])[self.first_row :]
        return tf.cast(draws >= rate, dtype) / (1 - rate)


_key: ContextVar[RandomKey | None] = ContextVar("key", default=None)


@contextmanager
def drawing_from(key: RandomKey) -> Iterator[None]:
    """Everything random inside the block follows from `key`. Outside one, it comes from TensorFlow's generator."""
    token = _key.set(key)
    try:
        yield
    finally:
        _key.reset(token)


def key_at(site: str) -> RandomKey:
    """An independent key for one place in the model. A slash separates the levels of its name."""
    seed, first_row = _key.get() or (tf.random.uniform([2], maxval=tf.int32.max, dtype=tf.int32), 0)
    for name in site.split("/"):
        seed = tf.random.fold_in(seed, zlib.crc32(name.encode()) >> 1)
    return RandomKey(seed, first_row)


class Dropout(keras.layers.Layer):
    """Dropout on (batch, time, width).

    Args:
        rate: Share of the values to drop.
        site: A name that no other dropout of the model has.
        variational: Use one mask for all of a sentence's steps.
    """

    def __init__(self, rate: float, *, site: str, variational: bool = False, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.rate, self.site, self.variational = rate, site, variational
        self.built = True

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return x
        steps = 1 if self.variational else tf.shape(x)[1]
        return x * key_at(self.site).dropout_mask(self.rate, [tf.shape(x)[0], steps, x.shape[2]], x.dtype)


class HashedDropout(Dropout):
    """Draws each value's fate from a hash of its place. That is several times quicker, and keeps no mask."""

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return x
        seed, first_row = key_at(self.site)
        first = tf.bitcast(seed[0] + first_row * tf.shape(x)[1] * x.shape[2], tf.uint32)
        return fused_by_row(_dropping(self.rate), x, first, tf.bitcast(seed[1], tf.uint32))


@cache
def _dropping(rate: float) -> Callable[..., tf.Tensor]:
    """One function for each rate, so that all layers share its compiled form."""

    def mixed(bits: tf.Tensor, shift: int, factor: int) -> tf.Tensor:  # a round of MurmurHash3's last step
        return tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, shift)) * tf.constant(factor, tf.uint32)

    def dropped(rows: tf.Tensor, first: tf.Tensor, salt: tf.Tensor) -> tf.Tensor:
        places = first + tf.cast(tf.reshape(tf.range(tf.size(rows)), tf.shape(rows)), tf.uint32)
        draws = mixed(mixed(places, 16, 0x85EBCA6B) + salt, 13, 0xC2B2AE35)
        return tf.where(draws >= round(rate * 2**32), rows / (1 - rate), tf.zeros_like(rows))

    return dropped
