"""Small random models and batches."""

import keras
import numpy as np
import tensorflow as tf

from mmnmt_tf.config import load_config
from mmnmt_tf.layers.dropout import RandomKey
from mmnmt_tf.model.build import build_model
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.training.step import Batch
from tests.rows import TRANSFORMER

WORDS, CHANNELS, POSITIONS = 11, 8, 5
SIZES = "model.hidden_size=4 model.embedding_size=3 model.fusion_size=7 model.pre_attention_size=10 model.scorer_rank=3"
TINY_TRANSFORMER = f"{TRANSFORMER} model.hidden_size=6 model.embedding_size=6"


def tiny_model(row, settings="", seed=0, precision="float32"):
    config = load_config(row, f"{SIZES} model.dropout=0 {settings}".split(), for_any_model=True)
    keras.utils.set_random_seed(seed)
    model = build_model(config, source_words=WORDS, target_words=WORDS, feature_size=CHANNELS, precision=precision)
    random = np.random.default_rng(seed)
    for weight in model.trainable_weights:  # no bias stays zero, so that a forgotten one shows
        weight.assign(random.normal(0, 0.6, weight.shape))
    return config, model


def tiny_batch(config, seed=0):
    """Three sentences of different lengths, with words in their padding, which must be ignored."""
    random = np.random.default_rng(seed)
    source, target = random.integers(1, WORDS, (3, 5), np.int32), random.integers(1, WORDS, (3, 4), np.int32)
    has_photo = np.array([True, config.data.missing_images != "mask", True])
    features = random.random((3, POSITIONS, CHANNELS), np.float32) * has_photo[:, None, None]
    source = Source(source, np.int32([5, 1, 3]), features, has_photo)
    batch = Batch(source, target, np.int32([2, 4, 3]), np.int32(3), RandomKey(np.int32([seed, 0]), np.int32(0)))
    return tf.nest.map_structure(tf.constant, batch)


def sentences(batch):
    """Each row without its padding, as the oracle takes it."""
    (ids, lengths, features, has_photo), target, target_lengths, *_ = tf.nest.map_structure(np.asarray, batch)
    for row in range(len(ids)):
        yield ids[row, : lengths[row]], target[row, : target_lengths[row]], features[row] if has_photo[row] else None


def step_by_step(model, source, target):
    """Log-probabilities (batch, time, words) by the decoding interface, with nothing but ordinary gradients."""
    state, memory, _ = model.encode(source)
    previous, rows = tf.zeros_like(target[:, 0]), []
    for t in range(target.shape[1]):
        output, state, _ = model.step(previous, state, memory)
        rows.append(model.predictor.log_probs(output))
        previous = target[:, t]
    return tf.stack(rows, axis=1)
