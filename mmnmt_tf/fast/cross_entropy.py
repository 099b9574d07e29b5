"""The full softmax's loss, which is over a third of a training step."""

from collections.abc import Callable
from functools import partial

import tensorflow as tf

from mmnmt_tf.fast.loops import run_steps
from mmnmt_tf.fast.xla import compiled

_MOST_ROWS = 1024  # at a time, so that their logits stay in the processor's cache
ROW_STEP = 32  # each number of rows is a shape to compile


def cross_entropy(
    x: tf.Tensor, matrix: tf.Tensor, bias: tf.Tensor, targets: tf.Tensor, smoothing: float = 0.0
) -> tf.Tensor:
    """−log softmax(x matrixᵀ + bias)[target] for each row, in float32. `smoothing` of the target is spread evenly."""
    from_logits = compiled(partial(_from_logits, smoothing=smoothing))
    count = tf.size(targets)
    chunks = tf.maximum(-(-count // _MOST_ROWS), 1)
    rows = tf.maximum(-(-count // (chunks * ROW_STEP)), 1) * ROW_STEP

    def in_chunks(tensor: tf.Tensor) -> tf.Tensor:
        padded = tf.pad(tensor, [[0, chunks * rows - count], *[[0, 0]] * (tensor.shape.rank - 1)])
        return tf.reshape(padded, [chunks, rows, *tensor.shape[1:]])

    @tf.custom_gradient
    def run(*arguments: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, ...]]]:
        x, matrix, bias = map(tf.stop_gradient, arguments)
        labels = in_chunks(targets)
        # With a column of ones, the product adds the bias too. That spares a pass over the logits.
        x, with_bias = tf.concat([x, tf.ones_like(x[..., :1])], axis=-1), tf.concat([matrix, bias[:, None]], axis=1)

        def advance(chunk: tf.Tensor, _: tuple[()]) -> tuple[tuple[()], tuple[tf.Tensor, ...]]:
            logits = tf.matmul(x[chunk], with_bias, transpose_b=True)  # oneDNN's product is quicker than XLA's
            losses, errors = from_logits(logits, x[chunk], with_bias, labels[chunk])
            return (), (losses, errors, tf.matmul(errors, matrix))

        _, (losses, errors, d_x) = run_steps(advance, (), chunks)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            # `upstream` scales the narrow factors, which spares a pass over the errors.
            scale = tf.cast(upstream, x.dtype)[..., None]  # (chunks, rows, 1)
            scaled = x * scale

            def add(chunk: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tuple[()]]:
                return total + tf.cast(tf.matmul(errors.read(chunk), scaled[chunk], transpose_a=True), tf.float32), ()

            total, _ = run_steps(add, tf.zeros(with_bias.shape), chunks)
            return d_x.stack() * scale, tf.cast(total[:, :-1], x.dtype), tf.cast(total[:, -1], x.dtype)

        return losses.stack(), gradient

    return tf.reshape(run(in_chunks(x), matrix, bias), [-1])[:count]


def _from_logits(
    logits: tf.Tensor, x: tf.Tensor, matrix: tf.Tensor, targets: tf.Tensor, smoothing: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """The losses, and their gradients with respect to the logits, which are x matrixᵀ."""
    words = matrix.shape[0]
    logits = tf.cast(logits, tf.float32)
    largest = tf.reduce_max(logits, axis=1, keepdims=True)
    odds = tf.exp(logits - largest)
    total = tf.reduce_sum(odds, axis=1, keepdims=True)
    expected_logit = (1 - smoothing) * tf.gather(logits, targets, batch_dims=1)
    if smoothing:
        mean_row = tf.reduce_mean(tf.cast(matrix, tf.float32), axis=0)  # gives the mean logit without a pass
        expected_logit += smoothing * tf.linalg.matvec(tf.cast(x, tf.float32), mean_row)
    wanted = tf.one_hot(targets, words, 1 - smoothing + smoothing / words, smoothing / words)
    return (tf.math.log(total) + largest)[:, 0] - expected_logit, tf.cast(odds * (1 / total) - wanted, x.dtype)
