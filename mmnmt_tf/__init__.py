"""Multimodal neural machine translation with compact bilinear pooling."""

import importlib
from typing import TYPE_CHECKING, Any

from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import start_tensorflow as _start_tensorflow

if TYPE_CHECKING:
    from mmnmt_tf.model.build import Seq2Seq
    from mmnmt_tf.training.api import train
    from mmnmt_tf.translation.translator import Translator

__all__ = ["InputError", "Seq2Seq", "Translator", "train"]

# `Seq2Seq` comes by way of `build`, which registers all parts with Keras, so that a saved model loads.
_MODULES = {"Seq2Seq": "model.build", "Translator": "translation.translator", "train": "training.api"}


def __getattr__(name: str) -> Any:
    # Lazy, so that the command line answers without waiting for TensorFlow.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _start_tensorflow()
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
