"""The training step's way of pooling gives the sketch of the outer product, and its gradients."""

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.fast.xla import xla
from mmnmt_tf.layers.compact_bilinear import CompactBilinear


@pytest.mark.parametrize("d", [5, 64], ids=["odd and crowded", "mostly empty"])
def test_it_is_the_sketch_of_the_outer_product(d):
    random = np.random.default_rng(0)
    sentence, grid, upstream = (
        tf.constant(random.normal(size=s), "float32") for s in ([2, 1, 7], [2, 3, 9], [2, 3, d])
    )
    layer = CompactBilinear(d, seed=1)
    layer.build([sentence.shape, grid.shape])
    (first_hash, second_hash), (first_sign, second_sign) = layer.hashes, layer.signs
    buckets = tf.one_hot((first_hash.numpy()[:, None] + second_hash.numpy()) % d, d)

    def by_definition(inputs):
        return tf.einsum("bi,bpj,ijd->bpd", inputs[0][:, 0] * first_sign, inputs[1] * second_sign, buckets)

    def with_gradients(pool):
        with xla(True), tf.GradientTape() as tape:
            tape.watch([sentence, grid])
            pooled = pool([sentence, grid])
        return pooled, *tape.gradient(pooled, [sentence, grid], upstream)

    for found, wanted in zip(tf.function(with_gradients)(layer), with_gradients(by_definition), strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)
