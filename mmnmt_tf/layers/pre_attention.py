"""Weighs the image by the sentence before decoding: the paper's "MM pre-attention"."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer, Shape
from mmnmt_tf.layers.fusions import make_fusion


@keras.saving.register_keras_serializable(package="mmnmt")
class PreAttention(BaseLayer):
    """Pools the sentence with each position, then two 1×1 convolutions and a softmax give a map over the grid.

    Args:
        units: Channels of the first convolution.
        fusion: "concat", "sum", "product", "mcb", or the registered name of a `Fusion`.
        d: Width of MCB's output.
        normalize: Signed square root and L2 norm after the pooling. None: only after MCB.

    Takes `[sentence, image]` of shapes (batch, n1) and (batch, positions, n2) or (batch, height, width, n2). Returns
    the image with each position multiplied by its share of the map times the number of positions, so that an even
    map changes nothing.

        weighted = PreAttention(512, fusion="mcb", d=4096)([sentence, maps])  # (batch, 14, 14, 1024)
    """

    def __init__(
        self, units: int, fusion: str = "mcb", d: int = 4096, normalize: bool | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.fusion_name, self.d, self.normalize = units, fusion, d, normalize

    def build(self, input_shape: Sequence[Shape]) -> None:
        text_size, visual_size = (shape[-1] for shape in input_shape)
        self.fusion = make_fusion(
            self.fusion_name,
            size=self.d,
            normalize=self.normalize,
            text_size=text_size,
            visual_size=visual_size,
            dtype=self.dtype_policy,
        )
        self.first = self.linear(self.fusion.output_size, self.units, bias=True)
        self.second = self.linear(self.units, 1)  # a bias would cancel in the softmax

    def gain(self, sentence: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        """(batch, n1) and (batch, positions, n2) -> the multipliers, (batch, positions)."""
        pooled = self.fusion([sentence[:, None], positions])  # (batch, positions, d)
        hidden = tf.nn.relu(self.first(pooled))  # (batch, positions, units)
        logits = tf.cast(self.second(hidden)[..., 0], tf.float32)  # (batch, positions)
        return tf.cast(tf.nn.softmax(logits) * tf.cast(tf.shape(logits)[1], tf.float32), positions.dtype)

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        sentence, image = inputs
        positions = tf.reshape(image, [tf.shape(image)[0], -1, image.shape[-1]])
        return image * tf.reshape(self.gain(sentence, positions), tf.shape(image)[:-1])[..., None]

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return input_shape[1]

    def get_config(self) -> dict[str, Any]:
        own = {"units": self.units, "fusion": self.fusion_name, "d": self.d, "normalize": self.normalize}
        return super().get_config() | own
