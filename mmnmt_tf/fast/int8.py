"""Products with a frozen matrix in 8-bit integers, which a CPU does two to four times as fast as in float32.

The sums are exact, so a row's result does not depend on its batch, on the processor, or on the kernel that made it.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.fast.int8_kernel import IntegerProduct

_LARGEST_INPUT = 127
_LARGEST_WEIGHT = 63  # AVX2 adds each two products in 16 bits, which larger weights could overflow
_TINY = 1e-30


class Rounded(NamedTuple):
    """The matrix is about balance[:, None] × whole / scales."""

    whole: np.ndarray  # (inputs, units), int8
    balance: np.ndarray  # (inputs,)
    scales: np.ndarray  # (units,)
    totals: np.ndarray  # (units,): the sum of each column of `whole`
    bounds: np.ndarray  # (units,): the largest result for an input whose root mean square is 1


def rounded(matrix: np.ndarray) -> Rounded:
    # Where a row of the matrix is small, its input is large. Moving the size across evens both (Xiao et al., 2023).
    norms = np.sqrt(np.maximum(np.einsum("ij,ij->i", matrix, matrix), _TINY))
    balance = np.exp2(np.rint(np.log2(norms)))  # a power of two multiplies without rounding
    bounds = np.sqrt(len(matrix) * np.einsum("ij,ij->j", matrix, matrix))
    matrix = matrix / balance[:, None]
    scales = _LARGEST_WEIGHT / np.maximum(np.abs(matrix).max(axis=0), _TINY)
    whole = np.rint(matrix * scales)
    return Rounded(whole.astype(np.int8, order="C"), balance, scales, whole.sum(axis=0), bounds)


class Int8Matrix:
    """Calling it multiplies rows (n, inputs) by the matrix. Each row is rounded on a scale of its own."""

    def __init__(self, matrix: Rounded) -> None:
        self.product = IntegerProduct(matrix.whole, matrix.totals)
        vectors = matrix.balance, matrix.scales, matrix.bounds
        self.balance, self.scales, self.bounds = (tf.Variable(each, trainable=False) for each in vectors)

    @property
    def variables(self) -> list[tf.Variable]:
        return [self.balance, self.scales, self.bounds, self.product.matrix, self.product.offsets]

    def __call__(self, rows: tf.Tensor) -> tf.Tensor:
        rows = rows * self.balance
        steps = tf.maximum(tf.reduce_max(tf.abs(rows), axis=1, keepdims=True), _TINY) * (1 / _LARGEST_INPUT)
        # Products and quotients take turns. TensorFlow may reorder a chain of products, which changes the last bit.
        return self.product(rows / steps) * steps / self.scales


class Int8MatrixWithGradient:
    """For training what lies before it: the gradient passes back through the rounded transpose."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.forward, self.backward = Int8Matrix(rounded(matrix)), Int8Matrix(rounded(matrix.T))

    def __call__(self, rows: tf.Tensor) -> tf.Tensor:
        # Outside the function, where TensorFlow would want gradients for the variables that it reads.
        result = tf.stop_gradient(self.forward(tf.stop_gradient(rows)))
        return tf.custom_gradient(lambda _: (tf.identity(result), lambda gradient: self.backward(gradient)))(rows)
