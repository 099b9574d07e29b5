"""Gated fusion: the photo is added to the encoder's output, and the decoder sees only that."""

from typing import Any

import tensorflow as tf

from mmnmt_tf.layers.dropout import HashedDropout
from mmnmt_tf.model.interfaces import AttentionMaps, EncodedImage, EncodedText, Visual, register_part
from mmnmt_tf.model.transformer.sublayers import rms_norm
from mmnmt_tf.model.visual import GridFeatures


@register_part
class GatedFusion(Visual):
    """h ← h + σ(W [h; v] + b) ⊙ v, where v is what the word h finds by attending to the image (Li et al., 2022).

    With one pooled vector for a photo, this is the gate of Wu et al. (2021). Without a photo, v = 0: the text path is
    the same for every sentence, and every pair trains it. `dropout` applies to what a word finds, and the other
    arguments are those of `GridFeatures`.

        text, _, attention = GatedFusion(text_size=128, feature_size=768).encode(text, features, has_photo)
    """

    passes_image = False

    def __init__(
        self,
        *,
        text_size: int,
        feature_size: int,
        normalize: str = "none",
        pre_attention: dict[str, Any] | None = None,
        photo_dropout: float = 0.0,
        dropout: float = 0.0,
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
        self.query = self.linear(text_size, feature_size)
        self.dropout = HashedDropout(dropout, site="found")
        self.value = self.linear(feature_size, text_size)
        self.gate = self.linear(2 * text_size, text_size, bias=True)
        self.built = True

    def encode(
        self, text: EncodedText, features: tf.Tensor, has_photo: tf.Tensor, training: bool = False
    ) -> tuple[EncodedText, None, AttentionMaps]:
        _, image, maps = self.grid.encode(text, features, has_photo, training=training)
        words = text.annotations
        found, weights = self._attend(words, image)  # (batch, time, feature size)
        visual = self.value(self.dropout(rms_norm(found), training=training))  # (batch, time, width)
        visual *= tf.cast(image.mask[:, :1, None], visual.dtype)
        gate = tf.sigmoid(self.gate(tf.concat([words, visual], axis=-1)))
        return text._replace(annotations=words + gate * visual), None, maps | {"words_to_image": weights}

    def _attend(self, words: tf.Tensor, image: EncodedImage) -> tuple[tf.Tensor, tf.Tensor]:
        """Only the words are projected, since a caption has far fewer than its photo has positions."""
        positions = image.annotations  # (batch, positions, feature size)
        gain = 1.0 if image.gain is None else tf.cast(image.gain[:, None], tf.float32)
        scores = tf.cast(tf.matmul(self.query(words), positions, transpose_b=True), tf.float32)
        weights = tf.nn.softmax(scores * gain * positions.shape[-1] ** -0.5)  # (batch, time, positions)
        return tf.matmul(tf.cast(weights * gain, positions.dtype), positions), weights
