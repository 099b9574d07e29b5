"""Gated fusion: the photo is added to the encoder's output, and the decoder sees only that."""

from typing import Any

import tensorflow as tf

from mmnmt_tf.model.interfaces import AttentionMaps, EncodedText, Visual, register_part
from mmnmt_tf.model.transformer.sublayers import MultiHeadAttention
from mmnmt_tf.model.visual import GridFeatures


@register_part
class GatedFusion(Visual):
    """h ← h + σ(W [h; v] + b) ⊙ v, where v is what the word h finds by attending to the image (Li et al., 2022).

    With one pooled vector for a photo, this is the gate of Wu et al. (2021). Without a photo, v = 0: the text path is
    the same for every sentence, and every pair trains it. The arguments are those of `GridFeatures`.

        text, _, attention = GatedFusion(text_size=128, feature_size=768).encode(text, features, has_photo)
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
        self.grid = GridFeatures(
            text_size=text_size,
            feature_size=feature_size,
            normalize=normalize,
            pre_attention=pre_attention,
            photo_dropout=photo_dropout,
            dtype=self.dtype_policy,
        )
        self.attention = MultiHeadAttention(width=text_size, heads=1, memory_size=feature_size, dtype=self.dtype_policy)
        self.gate = self.linear(2 * text_size, text_size, bias=True)
        self.built = True

    def encode(
        self, text: EncodedText, features: tf.Tensor, has_photo: tf.Tensor, training: bool = False
    ) -> tuple[EncodedText, None, AttentionMaps]:
        _, image, maps = self.grid.encode(text, features, has_photo, training=training)
        words, memory = text.annotations, self.attention.keys_and_values(image.annotations, image.gain)
        visual, weights = self.attention.attend(words, memory, image.mask[:, None])  # (batch, time, width)
        visual *= tf.cast(image.mask[:, :1, None], visual.dtype)
        gate = tf.sigmoid(self.gate(tf.concat([words, visual], axis=-1)))  # (batch, time, width)
        return text._replace(annotations=words + gate * visual), None, maps | {"words_to_image": weights}
