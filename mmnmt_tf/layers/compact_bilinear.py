"""Multimodal compact bilinear pooling: the paper's Algorithm 1."""

import random
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from mmnmt_tf.fast import pooling
from mmnmt_tf.fast.fft import ffts
from mmnmt_tf.fast.journal import remember
from mmnmt_tf.fast.xla import fused, may_compile
from mmnmt_tf.layers.base import Shape, with_leading_axes_of

# Keeps the root's slope finite at 0. It moves only values below about 1e-6.
_ROOT_GUARD = 1e-8


@keras.saving.register_keras_serializable(package="mmnmt")
class CompactBilinear(keras.layers.Layer):
    """The count sketch of the outer product of two vectors, computed without forming that product.

    Args:
        d: Width of the output.
        normalize: Follow the pooling with a signed square root and an L2 norm.
        seed: Seed of the hashes and signs. They are weights of the layer, saved with it and never trained.

    Takes `[a, b]` of shapes (..., n1) and (..., n2), whose leading axes broadcast, and returns (..., d).

        pooled = CompactBilinear(4096)([sentence[:, None], positions])  # (batch, 196, 4096)
    """

    def __init__(self, d: int, normalize: bool = False, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if d < 1:
            raise ValueError(f"d must be at least 1, not {d}.")
        self.d, self.normalize, self.seed = d, normalize, seed

    def build(self, input_shape: Sequence[Shape]) -> None:
        generator = np.random.default_rng(random.getrandbits(32) if self.seed is None else self.seed)

        def drawn(name: str, choices: np.ndarray, size: int) -> keras.Variable:
            values = generator.choice(choices, size)
            return self.add_weight(
                name=name,
                shape=(size,),
                dtype=values.dtype.name,
                initializer=lambda shape, dtype: tf.constant(values),
                trainable=False,
                autocast=False,
            )

        first, second = (shape[-1] for shape in input_shape)
        buckets, signs = np.arange(self.d, dtype=np.int64), np.array([-1, 1], np.float32)
        self.hashes = [drawn("hash_1", buckets, first), drawn("hash_2", buckets, second)]
        self.signs = [drawn("sign_1", signs, first), drawn("sign_2", signs, second)]

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        first, second = (self._sketch(x, k) for k, x in enumerate(inputs))  # (..., d) each
        if may_compile():
            pooled = pooling.convolution(first, second)
        else:
            first, second = ffts(first, second)
            pooled = remember(tf.signal.irfft(first * second, [self.d]))  # Φ = FFT⁻¹(FFT(Ψ(v1)) ⊙ FFT(Ψ(v2)))
        return tf.cast(root_and_norm(pooled) if self.normalize else pooled, self.compute_dtype)

    def _sketch(self, x: tf.Tensor, k: int) -> tf.Tensor:
        """Ψ: y[h[i]] += s[i] x[i], in float32 for the FFT."""
        signed = tf.reshape(tf.cast(x, tf.float32), [-1, x.shape[-1]]) * self.signs[k].value
        if may_compile():
            return with_leading_axes_of(x, pooling.sketch(signed, self.hashes[k].value, self.d))
        sums = tf.math.unsorted_segment_sum(tf.transpose(signed), self.hashes[k].value, self.d)
        return with_leading_axes_of(x, tf.transpose(sums))

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        first, second = (tf.TensorShape(shape[:-1]) for shape in input_shape)
        return (*tf.broadcast_static_shape(first, second), self.d)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"d": self.d, "normalize": self.normalize, "seed": self.seed}


def root_and_norm(x: tf.Tensor) -> tf.Tensor:
    """The signed square root, then unit length along the last axis."""
    return tf.cast(fused(_normalized, tf.cast(x, tf.float32)), x.dtype)


def _normalized(x: tf.Tensor) -> tf.Tensor:
    root = x * tf.math.rsqrt(tf.abs(x) + _ROOT_GUARD)
    return tf.math.l2_normalize(root, axis=-1)
