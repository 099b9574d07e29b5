"""Keras's optimisers, set up for `TrainStep`."""

import keras

from mmnmt_tf.config.schema import TrainConfig


def make_optimizer(train: TrainConfig) -> keras.optimizers.Optimizer:
    decay = train.weight_decay or None
    kinds: dict[str, tuple[type[keras.optimizers.Optimizer], dict[str, float | None]]] = {
        "adam": (keras.optimizers.Adam, {"epsilon": 1e-8}),
        "adadelta": (keras.optimizers.Adadelta, {"epsilon": 1e-6}),
        "adagrad": (keras.optimizers.Adagrad, {"epsilon": 1e-7}),
        "muon": (keras.optimizers.Muon, {"epsilon": 1e-8, "adam_weight_decay": decay}),
    }
    kind, own = kinds[train.optimizer]
    optimizer = kind(train.learning_rate, global_clipnorm=train.clip_norm, weight_decay=decay, **own)
    # The step sums the replicas' gradients itself, before they are clipped.
    optimizer._all_reduce_sum_gradients = lambda pairs: pairs
    return keras.optimizers.LossScaleOptimizer(optimizer) if train.precision == "float16" else optimizer
