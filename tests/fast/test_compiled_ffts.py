"""Two FFTs that run side by side in an XLA kernel can hang a machine with two cores."""

import re

import tensorflow as tf

from mmnmt_tf.fast import scan
from mmnmt_tf.fast.xla import compiled, xla
from mmnmt_tf.layers import CompactBilinear


def test_a_compiled_step_holds_one_fft_and_its_inverse_in_each_pass(monkeypatch):
    kernels = []
    monkeypatch.setattr(scan, "compiled", lambda function: kernels.append(compiled(function)) or kernels[-1])
    pooling = CompactBilinear(8)
    pooling.build([(None, 8), (None, 8)])

    def step(x, state, _):
        pooled = pooling([x, state])
        return pooled, pooled

    @tf.function(autograph=False)
    def gradients(inputs, state):
        with xla(True), tf.GradientTape() as tape:
            tape.watch([inputs, state])
            total = tf.reduce_sum(scan.scan(step, inputs, state, (), layer=pooling)[1])
        return tape.gradient(total, [inputs, state])

    gradients.get_concrete_function(tf.ones([3, 2, 8]), tf.ones([2, 8]))
    assert len(kernels) == 2
    for function in kernels:
        specs, _ = function._list_all_concrete_functions()[-1].structured_input_signature
        arguments = tf.nest.map_structure(lambda spec: tf.zeros(spec.shape, spec.dtype), specs)
        program = function.experimental_get_compiler_ir(*arguments)(stage="optimized_hlo")
        assert sorted(re.findall(r"fft_type=(\w+)", program)) == ["IRFFT", "RFFT"]
