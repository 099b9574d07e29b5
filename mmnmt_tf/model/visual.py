"""The paper's visual side: a grid of features for the decoder to attend to."""

from typing import Any

import tensorflow as tf

from mmnmt_tf.layers.dropout import key_at
from mmnmt_tf.layers.pre_attention import PreAttention
from mmnmt_tf.model.interfaces import AttentionMaps, EncodedImage, EncodedText, Visual, register_part


@register_part
class GridFeatures(Visual):
    """Each position of the image is an annotation, which pre-attention may weigh by the sentence.

    Args:
        text_size: Width of the encoder's output.
        feature_size: Width of the features.
        normalize: "none", or scale each position to unit length ("l2") or to unit root mean square ("rms").
        pre_attention: The arguments of a `PreAttention`, or None for none.
        photo_dropout: Share of the photos to withhold in training.

        visual = GridFeatures(text_size=1024, feature_size=1024, pre_attention={"units": 512, "d": 4096})
    """

    def __init__(
        self,
        *,
        text_size: int,
        feature_size: int,
        normalize: str = "none",
        pre_attention: dict[str, Any] | None = None,
        photo_dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.normalize, self.photo_dropout, self.pre_attention = normalize, photo_dropout, None
        if pre_attention is not None:
            self.pre_attention = PreAttention(**pre_attention, dtype=self.dtype_policy)
            self.pre_attention.build([(None, text_size), (None, None, feature_size)])
        self.built = True

    def encode(
        self, text: EncodedText, features: tf.Tensor, has_photo: tf.Tensor, training: bool = False
    ) -> tuple[EncodedText, EncodedImage, AttentionMaps]:
        annotations = tf.cast(normalized(features, self.normalize), self.compute_dtype)  # (batch, positions, width)
        if training and self.photo_dropout:
            has_photo &= key_at("photo").dropout_mask(self.photo_dropout, [tf.size(has_photo)], tf.float32) > 0
        mask = tf.broadcast_to(has_photo[:, None], tf.shape(annotations)[:2])
        if self.pre_attention is None:
            return text, EncodedImage(annotations, mask, gain=None), {}
        gain = self.pre_attention.gain(text.sentence, annotations)  # (batch, positions)
        shares = gain / tf.reduce_sum(gain, axis=1, keepdims=True)
        return text, EncodedImage(annotations, mask, gain), {"pre_attention": shares}


def normalized(features: tf.Tensor, method: str) -> tf.Tensor:
    if method == "none":
        return features
    length = features.shape[-1] ** 0.5 if method == "rms" else 1.0
    return length * tf.math.l2_normalize(tf.cast(features, tf.float32), axis=-1)
