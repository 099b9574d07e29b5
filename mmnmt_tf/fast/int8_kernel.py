"""TensorFlow's one quick product of integers: oneDNN's convolution, with the matrix as a filter of size 1 × 1.

The op has no function in Python. Its relatives that have one want their filter as a constant, which is slow to load.
"""

import itertools

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import op_def_library, op_def_registry

from mmnmt_tf.fast.processor import processor_flags
from mmnmt_tf.storage import cached

_OP = "_FusedQuantizedConv2D"
_ZERO = 128  # its inputs have no sign
_WIDTH = 8  # rows in each "image". oneDNN makes a kernel for each shape, and may lay the filter out anew for it.
_RANGES = 0.0, 255.0, -127.0, 127.0  # of the inputs and the filter. With these, it scales nothing.
_ATTRIBUTES = {
    "Tinput": tf.quint8,
    "Tfilter": tf.qint8,
    "Tbias": tf.float32,
    "Tsummand": tf.qint32,
    "out_type": tf.qint32,
    "Tdevice_outputs": [],
    "Thost_outputs": [tf.qint32, tf.float32, tf.float32],
    "data_format": "NHWC",
    "strides": [1, 1, 1, 1],
    "dilations": [1, 1, 1, 1],
    "padding": "VALID",
    "explicit_paddings": [],
    "is_filter_const": True,
    "is_bias_const": True,
    "fused_ops": ["BiasAdd"],
}
_serial_numbers = itertools.count()


class IntegerProduct:
    """Rounds rows (n, inputs) of -127 to 127, and multiplies them by `whole`, whose columns add up to `totals`."""

    def __init__(self, whole: np.ndarray, totals: np.ndarray) -> None:
        self._inputs, self._units = whole.shape
        self.matrix = tf.Variable(whole[None, None], trainable=False)
        self.offsets = tf.Variable(np.float32(-_ZERO * totals), trainable=False)
        self._serial_number = next(_serial_numbers)

    def make_portable(self) -> None:
        """From now on it gives the same sums with float32, which every build of TensorFlow has."""
        self.matrix = tf.Variable(tf.cast(self.matrix[0, 0], tf.float32), trainable=False)

    def __call__(self, rows: tf.Tensor) -> tf.Tensor:
        shifted = rows + (_ZERO + 0.5)
        if self.matrix.dtype == tf.float32:
            return tf.matmul(tf.floor(shifted) - _ZERO, self.matrix)
        count = tf.shape(rows)[0]
        filled = tf.pad(tf.cast(shifted, tf.uint8), [[0, -count % _WIDTH], [0, 0]])
        sums = self._convolution(tf.reshape(filled, [-1, 1, _WIDTH, self._inputs]))
        return tf.cast(tf.reshape(sums, [-1, self._units])[:count], tf.float32)

    def _convolution(self, images: tf.Tensor) -> tf.Tensor:
        operands = tf.bitcast(images, tf.quint8), tf.bitcast(self.matrix, tf.qint8)
        inputs = [*operands, *map(tf.convert_to_tensor, (self.offsets, *_RANGES))]
        # The op keeps the first filter that it sees. An attribute that it ignores gives each matrix an op of its own.
        attributes = _ATTRIBUTES | {"alpha": float(self._serial_number)}
        if tf.executing_eagerly():
            attributes |= {"Tdevice_inputs": [], "Thost_inputs": [each.dtype for each in inputs]}
            outputs = execute.execute(_OP, 3, inputs, tuple(itertools.chain(*attributes.items())), context.context())
        else:
            node = op_def_library._apply_op_helper(_OP, "int8", device_inputs=[], host_inputs=inputs, **attributes)
            outputs = node[3]
        return tf.bitcast(outputs[0], tf.int32)


def int8_is_quick() -> bool:
    """On this machine. A GPU is quicker with floats."""
    if tf.config.get_visible_devices("GPU") or "avx2" not in processor_flags() or op_def_registry.get(_OP) is None:
        return False
    return cached("checked", ("int8", tf.__version__, sorted(processor_flags())), _keeps_its_filter)


def _keeps_its_filter() -> bool:
    """If oneDNN lays the filter out again for another number of rows, that costs more than the integers save."""
    for inputs, units in (768, 768), (768, 3072), (3072, 768):
        product = IntegerProduct(np.ones((inputs, units), np.int8), np.full(units, inputs))
        for count in 64, 1, 16, 512:
            if not np.all(product(tf.ones([count, inputs])) == inputs):
                return False
            product.matrix.assign(tf.zeros_like(product.matrix))  # which only an op that reads it again can see
    return True
