"""When a step's batch runs as two microbatches side by side. The gradient is the same but for rounding."""

from mmnmt_tf.config import Config


def in_microbatches(config: Config) -> bool:
    """A Transformer's large batches gain from it, on a CPU. A recurrent step's products have too few rows as it is."""
    train = config.train
    is_large = train.batch_tokens is not None or (config.model.base is not None and train.replay is None)
    return config.model.architecture == "transformer" and is_large and train.distribute == "none"
