"""Keras's optimisers, set up for `FittedModel`."""

from typing import Any

import keras

from mmnmt_tf.config.schema import TrainConfig


class _AlreadySummed:
    """The model sums the replicas' gradients itself, before they are clipped."""

    def _all_reduce_sum_gradients(self, pairs: Any) -> Any:
        return pairs


class Adam(_AlreadySummed, keras.optimizers.Adam):
    pass


class Adadelta(_AlreadySummed, keras.optimizers.Adadelta):
    pass


class Adagrad(_AlreadySummed, keras.optimizers.Adagrad):
    pass


def make_optimizer(train: TrainConfig) -> keras.optimizers.Optimizer:
    kind, epsilon = {"adam": (Adam, 1e-8), "adadelta": (Adadelta, 1e-6), "adagrad": (Adagrad, 1e-7)}[train.optimizer]
    decay = train.weight_decay or None
    optimizer = kind(train.learning_rate, epsilon=epsilon, global_clipnorm=train.clip_norm, weight_decay=decay)
    return keras.optimizers.LossScaleOptimizer(optimizer) if train.precision == "float16" else optimizer
