"""The training corpus as an endless `tf.data` pipeline."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import tensorflow as tf

from mmnmt_tf.config import Config
from mmnmt_tf.data.batches import POOL, ROW_STEP, Ids, PlannedStep, steps
from mmnmt_tf.data.corpus import Split
from mmnmt_tf.data.epochs import EpochEncoder
from mmnmt_tf.data.line_features import LineFeatures
from mmnmt_tf.images.spec import FeatureSpec
from mmnmt_tf.layers.dropout import RandomKey
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.text.vocabularies import Vocabularies
from mmnmt_tf.training.step import Batch


def batch_spec(feature_size: int) -> Batch:
    ids, lengths, scalar = (tf.TensorSpec([None] * rank, tf.int32) for rank in (2, 1, 0))
    features = tf.TensorSpec([None, None, feature_size], tf.float16)
    source = Source(ids, lengths, features, has_photo=tf.TensorSpec([None], tf.bool))
    return Batch(source, ids, lengths, sentences=scalar, key=RandomKey(tf.TensorSpec([2], tf.int32), scalar))


def training_data(
    config: Config,
    split: Split,
    features: LineFeatures,
    vocabularies: Vocabularies,
    *,
    spec: FeatureSpec | None,
    first_step: int,
    strategy: tf.distribute.Strategy,
) -> tf.data.Dataset:
    train, replicas = config.train, strategy.num_replicas_in_sync
    positions, feature_size = (spec.positions, spec.width) if spec else (0, 1)
    encoded = EpochEncoder(config, split, vocabularies, has_photo=features.rows >= 0)
    apart = (features.rows >= 0) & (positions > 1)  # a pooled vector costs too little to keep its sentences apart
    # A Transformer pays as much for padding as for words, and its batches are large.
    pool = 8 * POOL if config.model.architecture == "transformer" else POOL

    def shares(context: tf.distribute.InputContext) -> Iterator[Batch]:
        """Every worker plans the same steps, and takes its own replicas' rows of each."""
        local = replicas // context.num_input_pipelines
        for step in steps(
            encoded, apart, config.seed, train.batch_size, train.batch_tokens, first_step, split.weights, pool
        ):
            rows = -(-len(step.sentences) // replicas)
            if len(step.sentences) != train.batch_size or train.batch_tokens:
                rows = -(-rows // ROW_STEP) * ROW_STEP
            for replica in range(context.input_pipeline_id * local, (context.input_pipeline_id + 1) * local):
                yield _share(
                    step, features, feature_size, vocabularies.target.end_id, config.seed, replica * rows, rows
                )

    def dataset(context: tf.distribute.InputContext) -> tf.data.Dataset:
        return tf.data.Dataset.from_generator(
            partial(shares, context), output_signature=batch_spec(feature_size)
        ).prefetch(2)

    if strategy is tf.distribute.get_strategy():
        return dataset(tf.distribute.InputContext())
    return strategy.distribute_datasets_from_function(dataset)


def _share(
    step: PlannedStep, features: LineFeatures, feature_size: int, end_id: int, seed: int, first: int, rows: int
) -> Batch:
    """Some rows of a step, filled up with rows that have no target. All shares have the step's full width."""
    total = max(len(step.sentences), first + rows)
    mine = slice(first, first + rows)

    def padded(sentences: Ids, filler_length: int) -> tuple[np.ndarray, np.ndarray]:
        ids = np.full((total, max(map(len, sentences)) + 1), end_id, np.int32)
        lengths = np.full(total, filler_length, np.int32)
        for row, sentence in enumerate(sentences):
            ids[row, : len(sentence)], lengths[row] = sentence, len(sentence) + 1
        return ids[mine], lengths[mine]

    sentences = np.pad(step.sentences, (0, total - len(step.sentences)), constant_values=-1)[mine]
    source = Source(*padded(step.source, 1), *features.take(sentences, feature_size))
    key = RandomKey(np.array([seed, step.number], np.int32), first)
    return Batch(source, *padded(step.target, 0), len(step.sentences), key)
