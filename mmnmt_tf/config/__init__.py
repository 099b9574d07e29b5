"""Typed, frozen settings, validated once when they are read. Nothing here imports TensorFlow."""

from mmnmt_tf.config.keys import dump_config, flatten, with_values
from mmnmt_tf.config.loader import keys_set_by_user, load_config
from mmnmt_tf.config.schema import Config

__all__ = ["Config", "dump_config", "flatten", "keys_set_by_user", "load_config", "with_values"]
