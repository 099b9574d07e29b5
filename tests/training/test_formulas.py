"""Losses, initialisation, dropout, optimisers and schedules against NumPy."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.config import load_config
from mmnmt_tf.config.schema import TrainConfig
from mmnmt_tf.fast.cross_entropy import cross_entropy
from mmnmt_tf.layers.base import Linear
from mmnmt_tf.layers.dropout import Dropout, HashedDropout, RandomKey, drawing_from
from mmnmt_tf.model.build import build_model
from mmnmt_tf.model.outputs import OUTPUTS
from mmnmt_tf.model.visual import GridFeatures
from mmnmt_tf.runs.weights import named_weights, read_out
from mmnmt_tf.training.optimizers import HalfPrecisionMuon, make_optimizer
from mmnmt_tf.training.progress import Progress
from mmnmt_tf.training.step import TrainStep
from tests.model.oracle import log_softmax, sigmoid
from tests.model.test_equations import plain_path
from tests.model.tiny import TINY_TRANSFORMER, tiny_batch, tiny_model

KEY = RandomKey(tf.constant([1, 2]), tf.constant(0))
WORDS = 11
ZIPF = np.log((np.arange(WORDS) + 2) / (np.arange(WORDS) + 1)) / np.log(WORDS + 1)


@pytest.fixture(autouse=True)
def fixed_key():
    with drawing_from(KEY):
        yield


def output_case(kind, samples=6, smoothing=0.0):
    random = np.random.default_rng(0)
    layer = OUTPUTS[kind](words=WORDS, width=4, samples=samples, smoothing=smoothing)
    layer.set_weights([random.normal(size=weight.shape) for weight in layer.weights])
    x, targets = random.normal(size=(5, 4)).astype("float32"), np.int32([0, 10, 3, 3, 1])
    logits = x @ layer.words.table.numpy().T + layer.bias.numpy()
    return layer, logits, targets, layer.token_losses(tf.constant(x), tf.constant(targets))


def test_label_smoothing():
    _, logits, targets, losses = output_case("softmax", smoothing=0.1)
    wanted = 0.9 * np.eye(WORDS)[targets] + 0.1 / WORDS
    np.testing.assert_allclose(losses, -(wanted * log_softmax(logits)).sum(axis=1), rtol=1e-5)


def test_sampled_softmax():
    layer, logits, targets, losses = output_case("sampled")
    drawn, corrected = layer.draw().numpy(), logits - np.log(6 * ZIPF)
    assert set(drawn) & set(targets), "the case must hold a target that was also drawn"
    expected = [-log_softmax(row[[y, *drawn[drawn != y]]])[0] for row, y in zip(corrected, targets, strict=True)]
    np.testing.assert_allclose(losses, expected, rtol=1e-4)


def test_noise_contrastive_estimation():
    layer, logits, targets, losses = output_case("nce")
    real = sigmoid(logits - np.log(6 * ZIPF))
    expected = -np.log(real[np.arange(5), targets]) - np.log(1 - real[:, layer.draw().numpy()]).sum(axis=1)
    np.testing.assert_allclose(losses, expected, rtol=1e-4)


def test_samples_follow_the_law_that_the_losses_correct_for():
    layer = output_case("sampled", samples=50000)[0]
    np.testing.assert_allclose(np.bincount(layer.draw()) / 50000, ZIPF, atol=0.007)


@pytest.mark.parametrize(("kind", "variational"), [(Dropout, False), (Dropout, True), (HashedDropout, False)])
def test_dropout(kind, variational):
    def dropped(key, rows=40, site="here", training=True):
        with drawing_from(key):
            return kind(0.25, site=site, variational=variational)(tf.ones([rows, 3, 200]), training=training).numpy()

    mask = dropped(KEY)
    np.testing.assert_allclose(np.unique(mask), [0, 4 / 3])
    assert mask.mean() == pytest.approx(1, abs=0.03)
    assert np.array_equal(mask[:, 0], mask[:, 1]) == variational
    assert np.array_equal(dropped(KEY._replace(first_row=tf.constant(7)), rows=5), mask[7:12])
    assert not np.array_equal(dropped(KEY, site="there"), mask)
    assert not np.array_equal(dropped(KEY._replace(seed=tf.constant([1, 3]))), mask)
    assert (dropped(KEY, training=False) == 1).all()


def fresh_weights(*settings):
    keras.utils.set_random_seed(0)
    config = load_config("pre_attention", ["model.hidden_size=32", "model.embedding_size=48", *settings])
    return read_out(named_weights(build_model(config, source_words=50, target_words=60, feature_size=40)))


def test_every_matrix_starts_by_xavier_and_forget_gates_at_one():
    weights = fresh_weights()
    w_in = [weights.pop(f"decoder/{part}_input/kernel") for part in ("word", "context")]
    for name, array in [*weights.items(), ("W_in", np.vstack(w_in))]:
        if array.ndim == 2:
            assert 0.85 < np.abs(array).max() / np.sqrt(6 / sum(array.shape)) <= 1, name
    np.testing.assert_array_equal(weights["decoder/cell/bias"], np.repeat([0, 1, 0, 0], 32))


def test_orthogonal_recurrent_matrices():
    gates = np.split(fresh_weights("model.orthogonal=true")["decoder/cell/recurrent/kernel"], 4, axis=1)
    for gate in gates:
        np.testing.assert_allclose(gate.T @ gate, np.eye(32), atol=1e-5)
    assert not np.allclose(gates[0], gates[1])


def adam(g, state, t):
    state["m"], state["v"] = 0.9 * state.get("m", 0) + 0.1 * g, 0.999 * state.get("v", 0) + 0.001 * g**2
    return np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * state["m"] / (np.sqrt(state["v"]) + 1e-8)


def adadelta(g, state, t):
    state["g"] = 0.95 * state.get("g", 0) + 0.05 * g**2
    delta = np.sqrt(state.get("d", 0) + 1e-6) / np.sqrt(state["g"] + 1e-6) * g
    state["d"] = 0.95 * state.get("d", 0) + 0.05 * delta**2
    return delta


def adagrad(g, state, t):
    state["g"] = state.get("g", 0.1) + g**2
    return g / np.sqrt(state["g"] + 1e-7)


@pytest.mark.parametrize(("rule", "rate", "decay"), [(adam, 0.01, 0.5), (adadelta, 1.0, 0), (adagrad, 0.1, 0)])
def test_a_step_is_mean_loss_plus_l2_then_clipping_then_the_optimizer(rule, rate, decay):
    settings = f"train.optimizer={rule.__name__} train.learning_rate={rate} train.clip_norm=1 train.l2=0.1"
    config, model = tiny_model("text_only", f"{settings} train.weight_decay={decay}")
    step = TrainStep(model, make_optimizer(config.train), l2=config.train.l2, use_xla=rule is adam)
    step, state = tf.function(step.__call__, autograph=False), {}

    def flat(arrays):
        return np.concatenate([np.ravel(array) for array in arrays])

    for t in (1, 2):
        batch, before = tiny_batch(config, seed=t), flat(model.trainable_weights)
        gradient = flat(plain_path(model, batch)[1]) / 3 + 0.1 * before
        assert np.linalg.norm(gradient) > 1
        step(batch)
        change = -rate * (rule(gradient / np.linalg.norm(gradient), state, t) + decay * before)
        np.testing.assert_allclose(flat(model.trainable_weights) - before, change, atol=3e-5)


def test_gradients_do_not_depend_on_the_layers_that_the_process_made_before():
    def gradients(earlier_layers):
        keras.backend.clear_session()
        for _ in range(earlier_layers):
            Linear(1, 1, bias=False)
        config, model = tiny_model("text_only", TINY_TRANSFORMER)
        step = TrainStep(model, keras.optimizers.SGD(), use_xla=False)
        return tf.function(step.gradients, autograph=False)(tiny_batch(config))[1]

    # Keras would number the first query, key and value 9, 10 and 11, which sort differently from 20, 21 and 22.
    for ours, theirs in zip(gradients(9), gradients(20), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def muon(g, state, t):
    """Five Newton-Schulz steps are a polynomial of the singular values."""
    state["m"] = 0.95 * state.get("m", 0) + g
    left, values, right = np.linalg.svd(g + 0.95 * state["m"], full_matrices=False)
    values /= np.linalg.norm(values) + 1e-7
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    return 0.2 * np.sqrt(max(g.shape)) * (left * values) @ right


def test_muon_takes_the_matrices_and_leaves_embeddings_and_biases_to_adam():
    settings = "train.optimizer=muon train.learning_rate=0.01 train.weight_decay=0.5 train.clip_norm=null"
    config, model = tiny_model("text_only", settings)
    TrainStep(model, make_optimizer(config.train))
    weights, generator = named_weights(model), np.random.default_rng(1)
    states = {name: {} for name in weights}
    for t in (1, 2):
        before = read_out(weights)
        gradients = {name: generator.normal(size=array.shape).astype("float32") for name, array in before.items()}
        model.optimizer.apply([tf.constant(each) for each in gradients.values()], list(weights.values()))
        for name, after in read_out(weights).items():
            rule = muon if after.ndim == 2 and not name.endswith("table") else adam
            change = -0.01 * (rule(gradients[name], states[name], t) + 0.5 * before[name])
            np.testing.assert_allclose(after - before[name], change, atol=3e-5, err_msg=name)


def test_muon_in_half_precision_nearly_orthogonalises():
    gradient = np.random.default_rng(0).normal(size=(40, 12)).astype("float32")
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    update = HalfPrecisionMuon().zeropower_via_newtonschulz5(tf.constant(gradient), 5).numpy()
    gains = left.T @ update @ right.T
    assert np.abs(gains - np.diag(np.diag(gains))).max() < 0.05 and np.abs(np.diag(gains) - 1).max() < 0.35


def test_the_loss_of_many_rows_has_the_plain_gradient():
    generator = np.random.default_rng(0)
    inputs = [tf.constant(generator.normal(size=shape), tf.float32) for shape in ((2100, 4), (9, 4), (9,))]
    targets, weights = tf.constant(generator.integers(0, 9, 2100), tf.int32), generator.random(2100)

    def plain(x, matrix, bias, targets, smoothing):
        wanted = tf.one_hot(targets, 9) * (1 - smoothing) + smoothing / 9
        return tf.nn.softmax_cross_entropy_with_logits(wanted, x @ tf.transpose(matrix) + bias)

    def with_gradients(loss):
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            losses = loss(*inputs, targets, 0.2)
            total = tf.reduce_sum(losses * weights)
        return [losses, *tape.gradient(total, inputs)]

    for ours, expected in zip(tf.function(with_gradients)(cross_entropy), with_gradients(plain), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-3, atol=1e-4)


def rates(steps, validations=(), **settings):
    train = TrainConfig(learning_rate=2, **settings)
    return [Progress(step - 1, [v for v in validations if v[0] < step]).learning_rate(train) for step in steps]


def test_schedules():
    assert rates([1, 4, 99], warmup_steps=4) == [0.5, 2, 2]
    assert rates([2, 4, 16, 64], warmup_steps=4, decay="inverse_sqrt") == [1, 2, 1, 0.5]
    assert rates([4, 14, 24], warmup_steps=4, decay="cosine", decay_steps=24) == pytest.approx([2, 1, 0])
    history = list(zip(range(10, 90, 10), [5, 4, 5, 3, 6, 1, 1, 1], strict=True))
    assert rates([21, 31, 41, 61, 71, 81], history, decay="plateau", decay_steps=20) == [2, 1, 1, 1, 0.5, 0.5]


def test_patience_counts_steps_since_the_best_validation():
    train = TrainConfig(patience=10000)
    assert Progress(12000, [(1000, 1), (3000, 9), (12000, 9)]).stop_reason(train) is None
    assert Progress(13000, [(1000, 1), (3000, 9), (13000, 9)]).stop_reason(train) == "patience"


def test_photos_are_withheld_only_in_training_and_at_their_rate():
    visual, has_photo = GridFeatures(text_size=2, feature_size=3, photo_dropout=0.25), tf.range(4000) < 2000
    trained, used = (
        visual.encode(None, tf.ones([4000, 1, 3]), has_photo, training)[1].mask[:, 0] for training in (True, False)
    )
    assert np.mean(trained[:2000]) == pytest.approx(0.75, abs=0.04) and not np.any(trained[2000:])
    np.testing.assert_array_equal(used, has_photo)
