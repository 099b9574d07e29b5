"""Typed, frozen settings, validated once when they are read. Nothing here imports TensorFlow."""

from mmnmt_tf.config.loader import dump_config, flatten, load_config
from mmnmt_tf.config.schema import Config

__all__ = ["Config", "dump_config", "flatten", "load_config"]
