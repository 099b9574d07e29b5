"""The Transformer's encoder."""

from typing import Any

import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer
from mmnmt_tf.layers.dropout import HashedDropout
from mmnmt_tf.model.interfaces import EncodedText, Encoder, register_part
from mmnmt_tf.model.transformer.positions import RelativePositions, with_positions
from mmnmt_tf.model.transformer.sublayers import FeedForward, MultiHeadAttention, rms_norm


@register_part
class TransformerEncoder(Encoder):
    """Layers of self-attention. The sentence's vector is the mean of its annotations.

    Args:
        width: Of the embeddings and of every layer.
        heads: Attention heads.
        inner_size: Width inside the feed-forward sublayers.
        layers: Number of layers.
        relative_positions: As in T5, in place of sinusoids.
        dropout: On each sublayer's output.
        embedding_dropout: On the words.

        text = TransformerEncoder(width=128, heads=4, inner_size=256, layers=4).encode(words, lengths)
    """

    def __init__(
        self,
        *,
        width: int,
        heads: int,
        inner_size: int,
        layers: int,
        dropout: float = 0.0,
        embedding_dropout: float = 0.0,
        relative_positions: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.output_size, dtype = width, self.dtype_policy
        self.word_dropout = HashedDropout(embedding_dropout, site="source")
        self.stack = [
            EncoderLayer(
                width=width, heads=heads, inner_size=inner_size, dropout=dropout, site=f"encoder {depth}", dtype=dtype
            )
            for depth in range(layers)
        ]
        self.positions = RelativePositions(heads=heads, looks_ahead=True) if relative_positions else None
        self.built = True

    def encode(self, words: tf.Tensor, lengths: tf.Tensor, training: bool = False) -> EncodedText:
        mask = tf.sequence_mask(lengths, tf.shape(words)[1])  # (batch, time)
        bias = self.positions and self.positions.bias(tf.shape(words)[1])
        x = self.word_dropout(
            words if self.positions else with_positions(words), training=training
        )  # (batch, time, width)
        for layer in self.stack:
            x = layer.read(x, mask, bias, training=training)
        x = rms_norm(x)
        total = tf.reduce_sum(tf.where(mask[..., None], x, tf.zeros_like(x)), axis=1)  # (batch, width)
        return EncodedText(annotations=x, mask=mask, sentence=total / tf.cast(lengths[:, None], x.dtype))


class EncoderLayer(BaseLayer):
    def __init__(self, *, width: int, heads: int, inner_size: int, dropout: float, site: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        dtype = self.dtype_policy
        self.self_attention = MultiHeadAttention(width=width, heads=heads, memory_size=width, dtype=dtype)
        self.self_output = self.linear(width, width)
        self.feed_forward = FeedForward(width=width, inner_size=inner_size, dtype=dtype)
        self.dropouts = [HashedDropout(dropout, site=f"{site}/{sublayer}") for sublayer in range(2)]
        self.built = True

    def read(self, x: tf.Tensor, mask: tf.Tensor, bias: tf.Tensor | None, training: bool) -> tf.Tensor:
        y = rms_norm(x)
        context, _ = self.self_attention.attend(y, self.self_attention.keys_and_values(y), mask[:, None], bias)
        x += self.dropouts[0](self.self_output(context), training=training)
        return x + self.dropouts[1](self.feed_forward(rms_norm(x)), training=training)
