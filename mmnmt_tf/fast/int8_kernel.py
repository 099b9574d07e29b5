"""TensorFlow's quick products of integers. They are ops of oneDNN, and have no function in Python.

Their relatives that have one want the matrix as a constant, which is slow to load.
"""

import itertools
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import op_def_library, op_def_registry

from mmnmt_tf.fast.processor import processor_flags
from mmnmt_tf.storage import cached

_MATMUL, _CONVOLUTION = "_QuantizedMatMul", "_FusedQuantizedConv2D"
_ZERO = 128  # their inputs have no sign
_ROW_STEP = 8  # oneDNN makes and keeps a kernel for each number of rows
_RANGES = 0.0, 255.0, -127.0, 127.0  # of the inputs and the matrix. With these, they scale nothing.
_SHARED: dict[str, Any] = {"Tbias": tf.float32, "Tdevice_outputs": [], "is_bias_const": True}
_ATTRIBUTES: dict[str, dict[str, Any]] = {
    _MATMUL: {
        "T1": tf.quint8,
        "T2": tf.qint8,
        "U": tf.float32,
        "Tout": tf.float32,
        "Thost_outputs": [tf.float32],
        "transpose_a": False,
        "transpose_b": False,
        "input_quant_mode": "SCALED",
        "output_quant_mode": "SCALED",
        "is_weight_const": True,
        "fused_ops": ["BiasAdd", "Dequantize"],
    },
    _CONVOLUTION: {
        "Tinput": tf.quint8,
        "Tfilter": tf.qint8,
        "Tsummand": tf.qint32,
        "out_type": tf.qint32,
        "Thost_outputs": [tf.qint32, tf.float32, tf.float32],
        "data_format": "NHWC",
        "strides": [1, 1, 1, 1],
        "dilations": [1, 1, 1, 1],
        "padding": "VALID",
        "explicit_paddings": [],
        "is_filter_const": True,
        "fused_ops": ["BiasAdd"],
    },
}
_IGNORED_ATTRIBUTE = {_MATMUL: "leakyrelu_alpha", _CONVOLUTION: "alpha"}
_serial_numbers = itertools.count()


class IntegerProduct:
    """Rounds rows (n, inputs) of -127 to 127, and multiplies them by `whole`, whose columns add up to `totals`."""

    def __init__(self, whole: np.ndarray, totals: np.ndarray) -> None:
        self._inputs, self._units = whole.shape
        self._op, self._serial_number = quickest_op(), next(_serial_numbers)
        shape = whole.shape if self._op == _MATMUL else [1, 1, *whole.shape]
        self.matrix = tf.Variable(tf.reshape(whole, shape), trainable=False)
        self.offsets = tf.Variable(-_ZERO * np.asarray(totals, np.float32), trainable=False)

    def make_portable(self) -> None:
        """From now on it gives the same sums with float32, which every build of TensorFlow has."""
        whole = tf.reshape(self.matrix, [self._inputs, self._units])
        self.matrix = tf.Variable(tf.cast(whole, tf.float32), trainable=False)

    def __call__(self, rows: tf.Tensor) -> tf.Tensor:
        shifted = rows + (_ZERO + 0.5)
        if self.matrix.dtype == tf.float32:
            return tf.matmul(tf.floor(shifted) - _ZERO, self.matrix)
        count = tf.shape(rows)[0]
        filled = tf.concat([tf.cast(shifted, tf.uint8), tf.zeros([-count % _ROW_STEP, self._inputs], tf.uint8)], axis=0)
        if self._op == _MATMUL:
            sums = self._run(filled)
        else:  # the rows are the pixels of some images, and the matrix is a filter of size 1 × 1
            images = tf.reshape(filled, [-1, 1, _ROW_STEP, self._inputs])
            sums = tf.cast(tf.bitcast(self._run(images), tf.int32), tf.float32)
        return tf.reshape(sums, [-1, self._units])[:count]

    def _run(self, integers: tf.Tensor) -> tf.Tensor:
        operands = tf.bitcast(integers, tf.quint8), tf.bitcast(self.matrix, tf.qint8)
        inputs = [*operands, *map(tf.convert_to_tensor, (self.offsets, *_RANGES))]
        # An op keeps the first matrix that it sees. An attribute that it ignores gives each matrix an op of its own.
        attributes = _SHARED | _ATTRIBUTES[self._op]
        attributes[_IGNORED_ATTRIBUTE[self._op]] = float(self._serial_number)
        if not tf.executing_eagerly():
            node = op_def_library._apply_op_helper(self._op, "int8", device_inputs=[], host_inputs=inputs, **attributes)
            return node[3][0]
        attributes |= {"Tdevice_inputs": [], "Thost_inputs": [each.dtype for each in inputs]}
        flat, outputs = tuple(itertools.chain(*attributes.items())), len(attributes["Thost_outputs"])
        return execute.execute(self._op, outputs, inputs, flat, context.context())[0]


@cache
def quickest_op() -> str:
    """Without the instructions called VNNI, only the convolution is quick."""
    return _CONVOLUTION if processor_flags().isdisjoint({"avx512_vnni", "avx_vnni"}) else _MATMUL


def int8_is_quick() -> bool:
    """On this machine. A GPU is quicker with floats."""
    op, flags = quickest_op(), processor_flags()
    if tf.config.get_visible_devices("GPU") or "avx2" not in flags or op_def_registry.get(op) is None:
        return False
    return cached("checked", (op, tf.__version__, sorted(flags)), _keeps_its_matrix)


def _keeps_its_matrix() -> bool:
    """If oneDNN lays the matrix out again for another number of rows, that costs more than the integers save."""
    for inputs, units in (768, 768), (768, 3072), (3072, 768):
        product = IntegerProduct(np.ones((inputs, units), np.int8), np.full(units, inputs))
        for count in 64, 1, 16, 512:
            if not np.all(product(tf.ones([count, inputs])) == inputs):
                return False
            product.matrix.assign(tf.zeros_like(product.matrix))  # which only an op that reads it again can see
    return True
