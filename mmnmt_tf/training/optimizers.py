"""Keras's optimisers, set up for `TrainStep`."""

import keras
import tensorflow as tf

from mmnmt_tf.config.schema import TrainConfig
from mmnmt_tf.training.precision import choose_precision


class HalfPrecisionMuon(keras.optimizers.Muon):
    """Orthogonalises in bfloat16, as Muon's authors do. In float32 that is a third of a small model's step."""

    def zeropower_via_newtonschulz5(self, x: tf.Tensor, steps: int) -> tf.Tensor:
        tall = x.shape[0] > x.shape[1]
        y = tf.cast(x / (tf.norm(x) + 1e-7), tf.bfloat16)
        y = tf.transpose(y) if tall else y
        for _ in range(steps):
            gram = tf.matmul(y, y, transpose_b=True)
            y = self.muon_a * y + (self.muon_b * gram + self.muon_c * (gram @ gram)) @ y
        return tf.cast(tf.transpose(y) if tall else y, x.dtype)


def make_optimizer(train: TrainConfig) -> keras.optimizers.Optimizer:
    decay = train.weight_decay or None
    muon = HalfPrecisionMuon if choose_precision(train.precision) == "bfloat16" else keras.optimizers.Muon
    kinds: dict[str, tuple[type[keras.optimizers.Optimizer], dict[str, float | None]]] = {
        "adam": (keras.optimizers.Adam, {"epsilon": 1e-8}),
        "adadelta": (keras.optimizers.Adadelta, {"epsilon": 1e-6}),
        "adagrad": (keras.optimizers.Adagrad, {"epsilon": 1e-7}),
        "muon": (muon, {"epsilon": 1e-8, "adam_weight_decay": decay}),
    }
    kind, own = kinds[train.optimizer]
    # Keras clips each replica's equal share of the gradient, and then adds the shares up.
    clip_norm = train.clip_norm and train.clip_norm / tf.distribute.get_strategy().num_replicas_in_sync
    optimizer = kind(train.learning_rate, global_clipnorm=clip_norm, weight_decay=decay, **own)
    return keras.optimizers.LossScaleOptimizer(optimizer) if train.precision == "float16" else optimizer
