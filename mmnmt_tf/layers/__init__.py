"""Keras layers that work, save and load in any model."""

from mmnmt_tf.layers.compact_bilinear import CompactBilinear
from mmnmt_tf.layers.fusions import Fusion
from mmnmt_tf.layers.multimodal_attention import MultimodalAttention
from mmnmt_tf.layers.pre_attention import PreAttention
from mmnmt_tf.layers.scorers import Scorer

__all__ = ["CompactBilinear", "Fusion", "MultimodalAttention", "PreAttention", "Scorer"]
