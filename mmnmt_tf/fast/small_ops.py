"""The product and the softmax of the Transformer's attention, for the many small matrices of a decoding step.

oneDNN compiles a kernel for each new shape of `tf.matmul` and `tf.nn.softmax`. Nearly every step of a search has new
shapes, and compiling takes longer than the arithmetic. These ops escape oneDNN, and differ only in rounding.
"""

import tensorflow as tf


def batch_matmul(a: tf.Tensor, b: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    if a.dtype.size < tf.float32.size:  # mixed precision needs oneDNN to be quick
        return tf.matmul(a, b, transpose_b=transpose_b)
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_y=transpose_b)


def softmax(x: tf.Tensor) -> tf.Tensor:
    if x.dtype != tf.float64:
        return tf.exp(tf.nn.log_softmax(x))
    powers = tf.exp(x - tf.reduce_max(x, axis=-1, keepdims=True))  # a power is slow in float64, and this needs half
    return powers / tf.reduce_sum(powers, axis=-1, keepdims=True)
