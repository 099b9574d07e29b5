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


class Muon(_AlreadySummed, keras.optimizers.Muon):
    pass


def make_optimizer(train: TrainConfig) -> keras.optimizers.Optimizer:
    decay = train.weight_decay or None
    kinds: dict[str, tuple[type[keras.optimizers.Optimizer], dict[str, float | None]]] = {
        "adam": (Adam, {"epsilon": 1e-8}),
        "adadelta": (Adadelta, {"epsilon": 1e-6}),
        "adagrad": (Adagrad, {"epsilon": 1e-7}),
        "muon": (Muon, {"epsilon": 1e-8, "adam_weight_decay": decay}),
    }
    kind, own = kinds[train.optimizer]
    optimizer = kind(train.learning_rate, global_clipnorm=train.clip_norm, weight_decay=decay, **own)
    return keras.optimizers.LossScaleOptimizer(optimizer) if train.precision == "float16" else optimizer
