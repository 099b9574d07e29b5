"""When a step's batch is split in two halves that run side by side. The gradient is the same but for rounding."""

import os

from mmnmt_tf.config import Config


def by_halves(config: Config) -> bool:
    """A Transformer's large batches gain from it, on a CPU. A recurrent step's products have too few rows as it is."""
    train = config.train
    return config.model.architecture == "transformer" and train.batch_tokens is not None and train.distribute == "none"


def a_core_for_each_half(config: Config) -> bool:
    """On two cores, that is quicker than sharing both for every op. More cores than halves must be shared."""
    return by_halves(config) and os.cpu_count() == 2
