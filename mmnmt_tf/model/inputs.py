"""What the model reads. Any array type will do for a tensor."""

from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.layers.noise import Noise


class Source(NamedTuple):
    ids: tf.Tensor  # (batch, time), each sentence with its end mark
    lengths: tf.Tensor  # (batch,), at least 1
    features: tf.Tensor  # (batch, positions, channels); one position of zeros will do if no row has a photo
    has_photo: tf.Tensor  # (batch,)


class Batch(NamedTuple):
    """One replica's share of a training step."""

    source: Source
    target: tf.Tensor  # (batch, time), each sentence with its end mark
    target_lengths: tf.Tensor  # (batch,), 0 for rows that only fill the batch
    sentences: tf.Tensor  # real rows in the step, over all replicas
    noise: Noise
