"""The full softmax's loss, which is over a third of a training step."""

from collections.abc import Callable

import tensorflow as tf

from mmnmt_tf.fast.xla import compiled

TOKEN_STEP = 32  # each number of rows is a shape to compile


def cross_entropy(x: tf.Tensor, matrix: tf.Tensor, bias: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """−log softmax(x matrixᵀ + bias)[target] for each row, in float32, in one compiled pass each way."""
    forward, backward = compiled(_forward), compiled(_backward)
    filler = [0, -tf.size(targets) % TOKEN_STEP]

    @tf.custom_gradient
    def run(*arguments: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        x, matrix, bias = map(tf.stop_gradient, arguments)
        losses, errors = forward(x, matrix, bias, tf.pad(targets, [filler]))
        return losses, lambda upstream: backward(upstream, errors, x, matrix)

    return run(tf.pad(x, [filler, [0, 0]]), matrix, bias)[: tf.size(targets)]


def _forward(x: tf.Tensor, matrix: tf.Tensor, bias: tf.Tensor, targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The losses, and their gradients with respect to the logits."""
    logits = tf.cast(tf.matmul(x, matrix, transpose_b=True) + bias, tf.float32)
    largest = tf.reduce_max(logits, axis=1, keepdims=True)
    odds = tf.exp(logits - largest)
    total = tf.reduce_sum(odds, axis=1, keepdims=True)
    losses = (tf.math.log(total) + largest)[:, 0] - tf.gather(logits, targets, batch_dims=1)
    return losses, tf.cast(odds * (1 / total) - tf.one_hot(targets, matrix.shape[0]), x.dtype)


def _backward(upstream: tf.Tensor, errors: tf.Tensor, x: tf.Tensor, matrix: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """`upstream` scales the narrow factors, which spares a pass over `errors`."""
    scale = tf.cast(upstream, x.dtype)[:, None]
    d_matrix = tf.matmul(errors, x * scale, transpose_a=True)
    return tf.matmul(errors, matrix) * scale, d_matrix, tf.matmul(scale, errors, transpose_a=True)[0]
