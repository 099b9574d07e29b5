"""At the configs' own initialisation and learning rate, a model learns a task that needs attention."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.config import load_config
from mmnmt_tf.layers.dropout import RandomKey
from mmnmt_tf.model.build import build_model
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.training.optimizers import make_optimizer
from mmnmt_tf.training.step import Batch, TrainStep
from mmnmt_tf.translation import ensemble

pytestmark = pytest.mark.slow

SIZES = ["model.hidden_size=64", "model.embedding_size=64", "model.fusion_size=256"]
VOCABULARY = 2000  # Xavier's rule shrinks the embeddings as this grows, though only a few words are used
SYMBOLS, LENGTH, STEPS = 30, 7, 700


def reversal(random, rows, step=0):
    """The features are as large as a ResNet's, and say nothing."""
    words = random.integers(1, SYMBOLS + 1, (rows, LENGTH), np.int32)
    source, target = (np.pad(ids, [(0, 0), (0, 1)]) for ids in (words, words[:, ::-1]))
    features = np.float32(2 + 0.5 * random.normal(size=(rows, 4, 128)))
    lengths = np.full(rows, LENGTH + 1, np.int32)
    key = RandomKey(np.int32([1, step]), np.int32(0))
    batch = Batch(Source(source, lengths, features, np.ones(rows, bool)), target, lengths, np.int32(rows), key)
    return tf.nest.map_structure(tf.constant, batch)


def accuracies_in_training(row, *settings):
    """On unseen sequences, after every 50 steps."""
    config, random = load_config(row, [*SIZES, *settings], for_any_model=True), np.random.default_rng(0)
    keras.utils.set_random_seed(config.seed)
    model = build_model(config, source_words=VOCABULARY, target_words=VOCABULARY, feature_size=128)
    step = tf.function(TrainStep(model, make_optimizer(config.train), l2=config.train.l2).__call__, autograph=False)
    unseen = reversal(np.random.default_rng(1), 100)
    search = tf.function(
        lambda: ensemble.search([model], unseen.source, limits=tf.fill([100], LENGTH), beam=1), autograph=False
    )
    for number in range(STEPS):
        step(reversal(random, config.train.batch_size, number))
        if (number + 1) % 50 == 0:
            yield np.mean(search().ids[:, 0, :LENGTH] == unseen.target[:, :LENGTH])


@pytest.mark.parametrize("row", ["text_only", "attention_mcb"])
def test_it_reverses_unseen_sequences(row):
    assert any(accuracy > 0.8 for accuracy in accuracies_in_training(row))


def test_without_scaled_embeddings_it_does_not():
    assert max(accuracies_in_training("text_only", "model.scale_embeddings=false")) < 0.5
