"""The whole model against the NumPy oracle, and the fast training path against plain differentiation."""

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.config.schema import SCORERS
from mmnmt_tf.fast.xla import xla
from mmnmt_tf.layers.dropout import drawing_from
from mmnmt_tf.runs.weights import named_weights, read_out
from tests.model.tiny import TINY_TRANSFORMER, sentences, step_by_step, tiny_batch, tiny_model
from tests.model.transformer_oracle import oracle_for
from tests.rows import TABLE_1, slow_after

MODELS = [
    *((row, "") for row in TABLE_1),
    ("attention_mcb", f"{TINY_TRANSFORMER} model.pre_attention=mcb data.missing_images=mask"),
    ("text_only", f"{TINY_TRANSFORMER} model.tie_embeddings=all text.joint=true"),
    ("attention_concat", f"{TINY_TRANSFORMER} model.feed_forward_size=5"),
    ("pre_attention_product", f"{TINY_TRANSFORMER} model.fusion=gate data.missing_images=mask"),
    ("text_only", "model.fusion=gate images.normalize=rms"),
    *(("pre_attention_product", f"model.scorer={scorer}") for scorer in SCORERS[1:]),
    ("attention_sum", "model.scorer=dot model.hidden_size=8"),  # keys as they are, and a projected visual context
    ("pre_attention_sum", "model.hidden_size=3 model.pre_attention_normalize=true images.normalize=l2"),
    ("pre_attention", "data.missing_images=mask model.pre_attention_normalize=false images.normalize=rms"),
    ("attention_product", "model.pre_attention=concat model.input_feeding=false model.tie_embeddings=target"),
    ("text_only", "model.cell=gru model.encoder_layers=2 model.tie_embeddings=all text.joint=true"),
    ("text_only", "model.layer_norm=true model.output=hierarchical model.conditional=true"),
    ("attention_sum", "model.conditional=true model.input_feeding=false model.deep_output=true"),
    ("attention_mcb", "model.scale_embeddings=false model.scale_fusion=false model.tie_embeddings=target"),
]


def oracle_loss(config, weights, batch):
    oracle = oracle_for(config, weights)
    return -sum(oracle.log_probs(*each)[np.arange(len(each[1])), each[1]].sum() for each in sentences(batch))


def loss_and_gradients(model, losses):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(losses())
    return loss, [tf.convert_to_tensor(each) for each in tape.gradient(loss, model.trainable_weights)]


def token_losses(model, batch):
    with drawing_from(batch.key):
        return model.token_losses(batch.source, batch.target, batch.target_lengths)


def fast_path(model, batch, compiled):
    @tf.function(autograph=False)
    def run():
        with xla(compiled):
            return loss_and_gradients(model, lambda: token_losses(model, batch))

    return run()


def plain_path(model, batch):
    def losses():
        picked = tf.gather(step_by_step(model, batch.source, batch.target), batch.target, batch_dims=2)
        return -picked * tf.sequence_mask(batch.target_lengths, dtype=tf.float32)

    return loss_and_gradients(model, losses)


def assert_same_gradients(model, found, expected):
    for weight, ours, theirs in zip(model.trainable_weights, found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-5 + 1e-3 * np.abs(theirs).max(), err_msg=weight.path)


@pytest.mark.parametrize(("row", "settings"), slow_after(len(TABLE_1) + 1, MODELS))
def test_outputs_and_gradients(row, settings):
    config, model = tiny_model(row, settings)
    batch, weights = tiny_batch(config), read_out(named_weights(model))
    forced, stepped = model.log_probs(batch.source, batch.target), step_by_step(model, batch.source, batch.target)
    for index, sentence in enumerate(sentences(batch)):
        expected = oracle_for(config, weights).log_probs(*sentence)
        np.testing.assert_allclose(forced[index, : len(expected)], expected, atol=2e-4)
        np.testing.assert_allclose(stepped[index, : len(expected)], expected, atol=2e-4)

    loss, gradients = fast_path(model, batch, compiled=False)
    assert float(loss) == pytest.approx(oracle_loss(config, weights, batch), rel=1e-4)
    assert_same_gradients(model, gradients, plain_path(model, batch)[1])

    # The oracle's own slope, by finite differences, along the gradient.
    names = {id(weight): name for name, weight in named_weights(model).items()}
    norm = float(tf.linalg.global_norm(gradients))
    way = {names[id(w)]: np.float64(g) / norm for w, g in zip(model.trainable_weights, gradients, strict=True)}
    ahead, behind = (
        oracle_loss(config, {name: np.float64(w) + size * way.get(name, 0) for name, w in weights.items()}, batch)
        for size in (1e-6, -1e-6)
    )
    assert (ahead - behind) / 2e-6 == pytest.approx(norm, rel=2e-3)


@pytest.mark.parametrize(
    ("row", "settings"),
    slow_after(
        1,
        [
            ("pre_attention", ""),
            ("attention_mcb", "data.missing_images=mask"),
            ("attention_concat", "model.cell=gru model.scorer=deep model.layer_norm=true"),
        ],
    ),
)
def test_compiled_path_equals_plain(row, settings):
    config, model = tiny_model(row, settings)
    batch = tiny_batch(config)
    (loss, gradients), (plain_loss, plain_gradients) = fast_path(model, batch, True), plain_path(model, batch)
    assert float(loss) == pytest.approx(float(plain_loss), rel=1e-5)
    assert_same_gradients(model, gradients, plain_gradients)


def test_gradient_under_variational_dropout_is_the_slope_of_its_loss():
    config, model = tiny_model("attention_product", "model.dropout=0.3 model.variational_dropout=true")
    batch = tiny_batch(config)
    run = tf.function(lambda: loss_and_gradients(model, lambda: token_losses(model, batch)), autograph=False)
    loss, gradients = run()
    assert abs(float(loss) - float(plain_path(model, batch)[0])) > 0.01
    norm, losses = float(tf.linalg.global_norm(gradients)), []
    for size in (0.005, -0.01):
        for weight, gradient in zip(model.trainable_weights, gradients, strict=True):
            weight.assign_add(size * gradient / norm)
        losses.append(float(run()[0]))
    assert (losses[0] - losses[1]) / 0.01 == pytest.approx(norm, rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "tolerance"), [("bfloat16", 0.05), ("float16", 0.01)])
def test_mixed_precision_stays_near_float32(precision, tolerance):
    config, exact = tiny_model("pre_attention")
    _, mixed = tiny_model("pre_attention", precision=precision)
    batch = tiny_batch(config)
    (loss, gradients), (exact_loss, exact_gradients) = fast_path(mixed, batch, False), plain_path(exact, batch)
    assert mixed.encode(batch.source).state.context.dtype == precision
    assert float(loss) == pytest.approx(float(exact_loss), rel=tolerance)
    error = tf.linalg.global_norm([a - b for a, b in zip(gradients, exact_gradients, strict=True)])
    assert error < 4 * tolerance * tf.linalg.global_norm(exact_gradients)
