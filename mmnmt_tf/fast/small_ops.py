"""The product and the softmax of the Transformer's attention, for the many small matrices of a decoding step.

oneDNN compiles a kernel for each new shape of `tf.matmul` and `tf.nn.softmax`. Nearly every step of a search has new
shapes, and compiling takes longer than the arithmetic. These give the same results by ops that oneDNN leaves alone.
"""

import tensorflow as tf

from mmnmt_tf.fast.xla import compiling


def batch_matmul(a: tf.Tensor, b: tf.Tensor, transpose_b: bool = False) -> tf.Tensor:
    if compiling() or a.dtype != tf.float32:  # only oneDNN and XLA multiply bfloat16 quickly
        return tf.matmul(a, b, transpose_b=transpose_b)
    return tf.raw_ops.BatchMatMulV3(x=a, y=b, Tout=a.dtype, adj_y=transpose_b)


def softmax(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.softmax(x) if compiling() else tf.exp(tf.nn.log_softmax(x))
