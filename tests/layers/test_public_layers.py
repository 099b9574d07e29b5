import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.layers import CompactBilinear, MultimodalAttention, PreAttention
from mmnmt_tf.layers.compact_bilinear import root_and_norm
from tests.model import oracle

LAYERS = {
    "CompactBilinear": (lambda **more: CompactBilinear(9, normalize=True, **more), [(6,), (5,)]),
    "MultimodalAttention": (lambda **more: MultimodalAttention(4, "mcb", d=9, **more), [(3,), (5, 6), (4, 7)]),
    "attention to words": (lambda **more: MultimodalAttention(4, scorer="low_rank", **more), [(2, 3), (5, 6)]),
    "PreAttention": (lambda **more: PreAttention(4, d=9, **more), [(6,), (2, 3, 7)]),
}


def draw(shapes):
    random = np.random.default_rng(0)
    return [random.normal(size=(4, *shape)).astype("float32") for shape in shapes]


@pytest.mark.parametrize("d", [1, 7, 8, 33, 64])
def test_compact_bilinear_is_the_count_sketch_of_the_outer_product(d):
    a, b = draw([(1, 6), (3, 5)])
    layer = CompactBilinear(d)
    pooled = layer([a, b])
    hashes, signs = ([weight.numpy() for weight in pair] for pair in (layer.hashes, layer.signs))
    expected = [
        [oracle.sketch_of_outer_product(x[0], y, hashes, signs, d) for y in ys] for x, ys in zip(a, b, strict=True)
    ]
    np.testing.assert_allclose(pooled, expected, atol=1e-5)


def test_hashes_and_signs_are_even_independent_and_follow_the_seed():
    first, same, other = (CompactBilinear(4, seed=seed) for seed in (1, 1, 2))
    for layer in (first, same, other):
        layer.build([(None, 4000), (None, 4000)])
    (h1, h2), (s1, s2) = ([weight.numpy() for weight in pair] for pair in (first.hashes, first.signs))
    np.testing.assert_allclose(np.bincount(4 * h1 + h2) / 4000, 1 / 16, atol=0.02)
    assert set(s1) == {-1, 1} and abs(s1.mean()) < 0.06 and abs((s1 * s2).mean()) < 0.06
    assert np.array_equal(h1, same.hashes[0]) and not np.array_equal(h1, other.hashes[0])
    assert not first.trainable_weights


def test_the_root_has_a_finite_gradient_at_zero():
    x = tf.constant([[0.0, 0.0, 0.0], [0.0, 4.0, -9.0]])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = root_and_norm(x)
    np.testing.assert_allclose(y, [[0, 0, 0], np.array([0, 2, -3]) / 13**0.5], atol=1e-6)
    assert np.isfinite(tape.gradient(y, x)).all()


@pytest.mark.parametrize("name", LAYERS)
def test_layer_trains_saves_and_loads_in_any_model(name, tmp_path):
    make, shapes = LAYERS[name]
    inputs, arrays = [keras.Input(shape) for shape in shapes], draw(shapes)
    layer = make()
    model = keras.Model(inputs, layer([keras.layers.Dense(x.shape[-1])(x) for x in inputs]))
    before = model.predict(arrays, verbose=0)
    assert before.shape[1:] == model.output_shape[1:]
    model.compile(keras.optimizers.SGD(0.02), "mse")
    losses = model.fit(arrays, np.ones_like(before), epochs=5, verbose=0).history["loss"]
    assert losses[-1] < losses[0]

    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "model.keras")(arrays), model(arrays))
    assert type(layer).from_config(layer.get_config()).get_config() == layer.get_config()


@pytest.mark.parametrize("name", LAYERS)
def test_layer_under_mixed_precision(name):
    make, shapes = LAYERS[name]
    exact, mixed, arrays = make(), make(dtype="mixed_float16"), draw(shapes)
    expected = exact(arrays)
    mixed(arrays)
    mixed.set_weights(exact.get_weights())
    assert mixed(arrays).dtype == tf.float16
    np.testing.assert_allclose(mixed(arrays), expected, atol=0.05)


def test_attention_respects_keras_masks():
    query, image = draw([(3,), (4, 7)])
    embed, attention = keras.layers.Embedding(9, 6, mask_zero=True), MultimodalAttention(4)
    ids = np.tile([[3, 5, 1]], (4, 1))
    short, padded = (attention([query, embed(each), image]) for each in (ids, np.pad(ids, [(0, 0), (0, 2)])))
    np.testing.assert_allclose(short, padded, atol=1e-6)
