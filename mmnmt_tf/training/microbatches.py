"""When a step's batch runs as two microbatches side by side. The gradient is the same but for rounding."""

from mmnmt_tf.config import Config

_SMALLEST_BATCH = 32


def in_microbatches(config: Config) -> bool:
    """On a CPU. A recurrent step's products have too few rows as it is, so it gains only beside a pooled grid."""
    model, train = config.model, config.train
    is_large = train.batch_size >= _SMALLEST_BATCH
    if train.distribute != "none":
        return False
    if model.architecture == "transformer":
        return train.batch_tokens is not None or (model.base is not None and is_large)
    # With MCB in the decoder, the halves would run compiled FFTs at once. See fast/fft.py.
    return model.pre_attention == "mcb" and model.fusion != "mcb" and is_large
