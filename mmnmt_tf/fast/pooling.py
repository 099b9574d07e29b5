"""The steps of compact bilinear pooling for training on a whole grid, where each tensor has some 100 MB.

Each goes through memory fewer times than its plain form in `layers/compact_bilinear.py`, whose results it gives.
"""

from collections.abc import Callable

import tensorflow as tf

from mmnmt_tf.fast.xla import fused

_compiled = tf.function(jit_compile=True, autograph=False)


def sketch(signed: tf.Tensor, hashes: tf.Tensor, d: int) -> tf.Tensor:
    """Rows (n, inputs) -> (n, d). Inputs that share a bucket are added while the rows are still narrow."""
    inputs = signed.shape[1]
    # Each bucket's first input. An empty bucket gets one more, whose sum is 0.
    first = tf.minimum(tf.math.unsorted_segment_min(tf.range(inputs), hashes, d), inputs)
    sums = tf.math.unsorted_segment_sum(tf.transpose(signed), tf.gather(first, hashes), inputs + 1)
    return fused(_columns, tf.transpose(sums), first)


def _columns(rows: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    return tf.gather(rows, places, axis=1)


@tf.custom_gradient
def convolution(first: tf.Tensor, second: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
    """Circular, along the last axis. The gradient of each side is the upstream one's correlation with the other."""
    width, spectra = [first.shape[-1]], [tf.signal.rfft(first), tf.signal.rfft(second)]

    def gradients(upstream: tf.Tensor) -> list[tf.Tensor]:
        spectrum, found = tf.signal.rfft(upstream, width), []
        for own, other in spectra, spectra[::-1]:
            repeated = tf.raw_ops.BroadcastGradientArgs(s0=tf.shape(own), s1=tf.shape(other))[0]
            total = tf.reduce_sum(_times_conjugate(spectrum, other), axis=repeated)
            found.append(tf.signal.irfft(tf.reshape(total, tf.shape(own)), width))
        return [tf.ensure_shape(each, side.shape) for each, side in zip(found, (first, second), strict=True)]

    return tf.signal.irfft(_times(*map(tf.stop_gradient, spectra)), width), gradients


@_compiled
def _times(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return a * b


@_compiled
def _times_conjugate(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return a * tf.math.conj(b)
