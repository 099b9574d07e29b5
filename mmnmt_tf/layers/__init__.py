"""Keras layers that work, save and load in any model."""

from mmnmt_tf.runtime import select_backend

select_backend()

# ruff: noqa: E402
from mmnmt_tf.layers.compact_bilinear import CompactBilinear
from mmnmt_tf.layers.fusions import Fusion
from mmnmt_tf.layers.multimodal_attention import MultimodalAttention
from mmnmt_tf.layers.pre_attention import PreAttention
from mmnmt_tf.layers.scorers import Scorer

__all__ = ["CompactBilinear", "Fusion", "MultimodalAttention", "PreAttention", "Scorer"]
