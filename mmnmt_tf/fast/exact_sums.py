"""Rounds the two sides of a product to 12 bits each, so that float32 adds all its terms without an error.

The order of the terms then does not matter. It changes with a batch's padding and with the kernel, and the next
rounding to int8 would magnify a difference in the last bit until a word changed.
"""

import tensorflow as tf

_LEVELS = 2.0**12
_EXPONENT_BITS = 0x7F800000
_TINY = 1e-30


def on_grid(x: tf.Tensor, bound: tf.Tensor) -> tf.Tensor:
    """Rounds x to a power of two that is just large enough for `bound` to be under 2¹² of them."""
    below = tf.bitcast(tf.bitwise.bitwise_and(tf.bitcast(bound + _TINY, tf.int32), _EXPONENT_BITS), tf.float32)
    step = below * (2 / _LEVELS)
    return tf.math.rint(x / step) * step


def vectors_on_grid(x: tf.Tensor) -> tf.Tensor:
    """For dot products along the last axis. No partial sum exceeds the product of the two lengths."""
    return on_grid(x, tf.math.reduce_euclidean_norm(x, axis=-1, keepdims=True))


def shares_on_grid(shares: tf.Tensor) -> tf.Tensor:
    """For a weighted mean of values that are `on_grid` with one bound."""
    return tf.math.rint(shares * _LEVELS) * (1 / _LEVELS)
