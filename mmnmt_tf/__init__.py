"""Multimodal neural machine translation with compact bilinear pooling."""

from typing import TYPE_CHECKING, Any

from mmnmt_tf.errors import InputError

if TYPE_CHECKING:
    from mmnmt_tf.decoding.translator import Translator

__all__ = ["InputError", "Translator"]


def __getattr__(name: str) -> Any:
    # Lazy, so that the command line answers without waiting for TensorFlow.
    if name == "Translator":
        from mmnmt_tf.decoding.translator import Translator

        return Translator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
