"""`Seq2Seq` under Keras's own `save`, `evaluate` and `fit`, and with parts of another kind."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf import Seq2Seq
from mmnmt_tf.model.interfaces import Decoder
from mmnmt_tf.runs.weights import named_weights, read_out
from mmnmt_tf.translation import ensemble
from tests.model.oracle import Oracle, log_softmax
from tests.model.tiny import TINY_TRANSFORMER, sentences, tiny_batch, tiny_model
from tests.translation.test_search import as_lists, lecture_search


def as_example(batch):
    """With zeros from the end mark on, as `Translator.encode` gives them."""

    def ended(ids, lengths):
        return np.where(tf.sequence_mask(lengths - 1, ids.shape[1]), ids, 0)

    return {
        "source": ended(batch.source.ids, batch.source.lengths),
        "target": ended(batch.target, batch.target_lengths),
        "features": batch.source.features.numpy(),
        "has_photo": batch.source.has_photo.numpy(),
    }


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ("pre_attention", "data.missing_images=mask model.output=hierarchical"),
        ("text_only", "model.cell=gru model.tie_embeddings=all text.joint=true model.conditional=true"),
        ("pre_attention", f"{TINY_TRANSFORMER} model.fusion=gate"),
    ],
)
def test_it_saves_and_loads_with_its_ties(row, settings, tmp_path):
    config, model = tiny_model(row, settings)
    model.save(tmp_path / "model.keras")
    loaded, example = keras.saving.load_model(tmp_path / "model.keras"), as_example(tiny_batch(config))
    assert type(loaded) is Seq2Seq and named_weights(loaded).keys() == named_weights(model).keys()
    np.testing.assert_array_equal(loaded(example), model(example))


def test_evaluate_gives_the_oracles_loss_and_accuracy_and_fit_lowers_the_loss():
    config, model = tiny_model("attention_product", "model.dropout=0.1")
    batch = tiny_batch(config)
    example, oracle = as_example(batch), Oracle(config, read_out(named_weights(model)))
    total, hits = 0, []
    for source, target, features in sentences(batch):
        source, target = (np.append(ids[:-1], 0) for ids in (source, target))
        log_probs = oracle.log_probs(source, target, features)
        total -= log_probs[np.arange(len(target)), target].sum()
        hits += list((log_probs > log_probs[np.arange(len(target)), target][:, None]).sum(axis=1) < 5)

    model.compile(keras.optimizers.Adam(0.03), metrics=[keras.metrics.SparseTopKCategoricalAccuracy(5, name="top")])
    before = model.evaluate(example, verbose=0, return_dict=True)
    assert 0 < np.mean(hits) < 1 and before == pytest.approx({"loss": total / 3, "top": np.mean(hits)}, rel=1e-4)
    model.fit(example, epochs=20, verbose=0)
    assert model.evaluate(example, verbose=0, return_dict=True)["loss"] < before["loss"] / 2


class Remembering(Decoder):
    """Keeps every word that it has read, as a Transformer's cache does. Its output is their mean, weighted by place."""

    output_size = 3

    def start(self, text, image, training=False):
        return tf.zeros([tf.shape(text.mask)[0], 0, 3]), text.mask

    def step(self, word, state, memory):
        state = tf.concat([state, word[:, None]], axis=1)
        places = tf.range(1, tf.shape(state)[1] + 1, dtype=tf.float32)
        seen = tf.reshape(places[-1] + 0 * word[:, 0], [tf.shape(memory)[0], -1, 1])
        return tf.reduce_mean(state * places[:, None], axis=1), state, {"words": seen}

    def unroll(self, words, state, memory, training=False):
        raise AssertionError("Search needs only `step`.")


def test_a_decoders_state_may_grow():
    config, parts = tiny_model("text_only", "model.tie_embeddings=target")
    model = Seq2Seq(
        source_embedding=parts.source_embedding,
        target_embedding=parts.target_embedding,
        encoder=parts.encoder,
        visual=None,
        decoder=Remembering(),
        output=parts.predictor,
    )
    source, limits = tiny_batch(config).source, [5, 2, 4]
    table, bias = parts.target_embedding.table.numpy(), parts.predictor.bias.numpy()

    def log_probs(prefix):
        words = np.sqrt(3) * table[[0, *prefix]]
        return log_softmax(table @ (words * np.arange(1, len(words) + 1)[:, None]).mean(axis=0) + bias)

    @tf.function(autograph=False)
    def run():
        found = ensemble.search([model], source, limits=tf.constant(limits), beam=3)
        return found, ensemble.attention([model], source, found.ids)["words"]

    found, seen = run()
    assert as_lists(found) == [lecture_search(log_probs, limit, 3) for limit in limits]
    np.testing.assert_array_equal(seen[0, 0, :, 0], [1, 2, 3, 4, 5, 6])
