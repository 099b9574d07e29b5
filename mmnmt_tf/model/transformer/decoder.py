"""The Transformer's decoder. Its state is a cache of each layer's keys and values, which grows with every word."""

from typing import Any, NamedTuple

import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer, with_leading_axes_of
from mmnmt_tf.layers.dropout import HashedDropout
from mmnmt_tf.layers.fusions import make_fusion
from mmnmt_tf.model.interfaces import AttentionMaps, Decoder, EncodedImage, EncodedText, LivePlaces, register_part
from mmnmt_tf.model.transformer.positions import RelativePositions, with_positions
from mmnmt_tf.model.transformer.sublayers import FeedForward, KeysAndValues, MultiHeadAttention, rms_norm

Cache = tuple[KeysAndValues, ...]  # for each layer
LayerMemory = dict[str, tuple[KeysAndValues, tf.Tensor]]  # "words", and perhaps "image", each with its mask
Memory = tuple[LayerMemory, ...]


class ImageSettings(NamedTuple):
    size: int  # width of the visual annotations
    fusion: str  # as in `MultimodalAttention`, like the rest
    d: int
    normalize: bool | None
    scale: bool
    stand_in: bool


@register_part
class TransformerDecoder(Decoder):
    """Every layer attends to the words. The last attends to the image too, and fuses the two contexts.

    Args:
        width: Of the embeddings, of the encoder's output and of every layer.
        heads: Attention heads.
        inner_size: Width inside the feed-forward sublayers.
        layers: Number of layers.
        relative_positions: As in T5, in place of sinusoids.
        image: The fields of `ImageSettings`, or None for text alone.
        dropout: On each sublayer's output.
        embedding_dropout: On the words.

        state, memory = decoder.start(text, image)
        output, state, attention = decoder.step(word, state, memory)  # (rows, width)
    """

    def __init__(
        self,
        *,
        width: int,
        heads: int,
        inner_size: int,
        layers: int,
        image: dict[str, Any] | None = None,
        dropout: float = 0.0,
        embedding_dropout: float = 0.0,
        relative_positions: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.output_size, self.heads = width, heads
        self.word_dropout = HashedDropout(embedding_dropout, site="target")
        self.stack = [
            DecoderLayer(
                width=width,
                heads=heads,
                inner_size=inner_size,
                image=ImageSettings(**image) if image and depth == layers - 1 else None,
                dropout=dropout,
                site=f"decoder {depth}",
                dtype=self.dtype_policy,
            )
            for depth in range(layers)
        ]
        self.gain = self.add_weight(shape=(width,), initializer="ones", name="gain")  # the output matrix may be tied
        self.positions = RelativePositions(heads=heads, looks_ahead=False) if relative_positions else None
        self.built = True

    def start(self, text: EncodedText, image: EncodedImage | None, training: bool = False) -> tuple[Cache, Memory]:
        empty = tf.zeros([tf.shape(text.mask)[0], self.heads, 0, self.output_size // self.heads], self.compute_dtype)
        cache = tuple(KeysAndValues(empty, empty) for _ in self.stack)
        return cache, tuple(layer.remember(text, image) for layer in self.stack)

    def step(self, word: tf.Tensor, state: Cache, memory: Memory) -> tuple[tf.Tensor, Cache, AttentionMaps]:
        outputs, state, attention = self._write(word[:, None], state, memory, training=False)
        return outputs[:, 0], state, attention

    def step_live(self, word: tf.Tensor, state: Cache, memory: Memory, live: LivePlaces) -> tuple[tf.Tensor, Cache]:
        """Every layer has a memory of its own, which is too much to copy."""
        outputs, state, _ = self._write(word[:, None], state, memory, training=False, live=live)
        return outputs[:, 0], state

    def unroll(self, words: tf.Tensor, state: Cache, memory: Memory, training: bool = False) -> tf.Tensor:
        return self._write(words, state, memory, training)[0]

    def _write(
        self, words: tf.Tensor, cache: Cache, memory: Memory, training: bool, live: LivePlaces | None = None
    ) -> tuple[tf.Tensor, Cache, AttentionMaps]:
        """The words (rows, new, width) follow those in the cache. The attention is the last layer's."""
        earlier, new = tf.shape(cache[0].keys)[2], tf.shape(words)[1]
        causal = (tf.range(earlier + new) <= earlier + tf.range(new)[:, None])[None]  # (1, new, earlier + new)
        bias = self.positions and self.positions.bias(new, first=earlier)
        x = self.word_dropout(words if self.positions else with_positions(words, first=earlier), training=training)
        grown = []
        for layer, own_cache, own_memory in zip(self.stack, cache, memory, strict=True):
            x, own_cache, attention = layer.write(x, own_cache, causal, bias, own_memory, training, live)
            grown.append(own_cache)
        return rms_norm(x) * tf.cast(self.gain, x.dtype), tuple(grown), attention


class DecoderLayer(BaseLayer):
    def __init__(
        self,
        *,
        width: int,
        heads: int,
        inner_size: int,
        image: ImageSettings | None,
        dropout: float,
        site: str,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width, dtype, context_size = width, self.dtype_policy, width
        self.self_attention = MultiHeadAttention(width=width, heads=heads, memory_size=width, dtype=dtype)
        self.self_output = self.linear(width, width)
        self.word_attention = MultiHeadAttention(width=width, heads=heads, memory_size=width, dtype=dtype)
        self.image_attention, self.stand_in = None, None
        if image:
            self.image_attention = MultiHeadAttention(width=width, heads=heads, memory_size=image.size, dtype=dtype)
            self.fusion = make_fusion(
                image.fusion, size=image.d, normalize=image.normalize, text_size=width, visual_size=width, dtype=dtype
            )
            context_size = self.fusion.output_size
            self.fusion_scale = context_size**0.5 if image.scale and self.fusion.normalize else 1.0
            if image.stand_in:
                self.stand_in = self.add_weight(shape=(width,), initializer="ones", name="stand_in")
        self.context_output = self.linear(context_size, width)
        self.feed_forward = FeedForward(width=width, inner_size=inner_size, dtype=dtype)
        self.dropouts = [HashedDropout(dropout, site=f"{site}/{sublayer}") for sublayer in range(3)]
        self.built = True

    def remember(self, text: EncodedText, image: EncodedImage | None) -> LayerMemory:
        memory = {"words": (self.word_attention.keys_and_values(text.annotations), text.mask)}
        if self.image_attention is not None and image is not None:
            memory["image"] = self.image_attention.keys_and_values(image.annotations, image.gain), image.mask
        return memory

    def write(
        self,
        x: tf.Tensor,
        cache: KeysAndValues,
        causal: tf.Tensor,
        bias: tf.Tensor | None,
        memory: LayerMemory,
        training: bool,
        live: LivePlaces | None,
    ) -> tuple[tf.Tensor, KeysAndValues, AttentionMaps]:
        y = rms_norm(x)  # (rows, new, width)
        padded = x.shape[1] != 1
        added = self.self_attention.keys_and_values(y, padded=padded)
        cache = KeysAndValues(*(tf.concat([old, new], axis=2) for old, new in zip(cache, added, strict=True)))
        context, _ = self.self_attention.attend(y, cache, causal, bias, padded=padded)
        x += self.dropouts[0](self.self_output(context), training=training)

        # All hypotheses of a sentence query its one memory.
        queries = rms_norm(x)
        if not live:
            queries = tf.reshape(queries, [tf.shape(memory["words"][1])[0], -1, self.width])  # (batch, n, width)
        context, attention = self._context(queries, memory, live)
        context = with_leading_axes_of(x, self.context_output(context))
        x += self.dropouts[1](context, training=training)

        x += self.dropouts[2](self.feed_forward(rms_norm(x)), training=training)
        return x, cache, attention

    def _context(
        self, queries: tf.Tensor, memory: LayerMemory, live: LivePlaces | None
    ) -> tuple[tf.Tensor, AttentionMaps]:
        words, mask = memory["words"]
        textual, word_weights = self.word_attention.attend(queries, words, mask[:, None], live=live)
        if self.image_attention is None:
            return textual, {"words": word_weights}
        image, mask = memory["image"]
        visual, image_weights = self.image_attention.attend(queries, image, mask[:, None])
        if self.stand_in is not None:
            visual = tf.where(tf.reduce_any(mask, axis=1)[:, None, None], visual, tf.cast(self.stand_in, visual.dtype))
        return self.fusion([textual, visual]) * self.fusion_scale, {"words": word_weights, "image": image_weights}
