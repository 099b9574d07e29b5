"""Attention over the words and over the image: the paper's "MM attention"."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.journal import remember
from mmnmt_tf.layers.base import BaseLayer, Shape, find_class
from mmnmt_tf.layers.fusions import make_fusion
from mmnmt_tf.layers.scorers import SCORERS, Scorer


class Annotations(NamedTuple):
    """One modality of a batch of sentences. It is the same at every step and for every hypothesis."""

    values: tf.Tensor  # (batch, positions, width)
    keys: tf.Tensor  # (batch, positions, key width)
    mask: tf.Tensor  # (batch, positions), false for padding and for all of a missing photo
    gain: tf.Tensor  # (batch, positions): values count this many times


Memory = tuple[Annotations, ...]  # the words, then the image if there is one


@keras.saving.register_keras_serializable(package="mmnmt")
class MultimodalAttention(BaseLayer):
    """α = softmax(vᵀ tanh(W1 A + W2 s + b)) for each modality, with W2 shared; the two contexts are then fused.

    Args:
        units: Width of the attention.
        fusion: "concat", "sum", "product", "mcb", or the registered name of a `Fusion`.
        d: Width of MCB's output.
        normalize: Signed square root and L2 norm after the fusion. None: only after MCB.
        scorer: The name of a score, or the registered name of a `Scorer`.
        rank: Rank of the low-rank scores.
        stand_in: Learn a visual context for rows whose image is masked out.
        scale: Multiply a normalised fusion by the root of its width, which gives it a root mean square of 1.

    Takes `[query, words, image]` of shapes (batch, n) or (batch, steps, n), (batch, words, n1) and
    (batch, positions, n2), and returns a context for each query. Without `image` it attends to the words alone.
    Keras masks on `words` and `image` are respected.

        context = MultimodalAttention(512, fusion="mcb")([state, annotations, positions])  # (batch, 1024)
    """

    def __init__(
        self,
        units: int,
        fusion: str = "product",
        d: int = 1024,
        normalize: bool | None = None,
        scorer: str = "additive",
        rank: int = 128,
        stand_in: bool = False,
        scale: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.fusion_name, self.d, self.normalize = units, fusion, d, normalize
        self.scorer_name, self.rank, self.has_stand_in, self.scale = scorer, rank, stand_in, scale

    def build(self, input_shape: Sequence[Shape]) -> None:
        if len(input_shape) not in (2, 3):
            raise ValueError(
                f"MultimodalAttention takes [query, words] or [query, words, image], not {len(input_shape)} inputs. "
                "To attend to several images, join their positions along axis 1."
            )
        query_size, *sizes = (shape[-1] for shape in input_shape)
        scorer = find_class(self.scorer_name, SCORERS, Scorer)
        self.query = None
        if scorer.shares_query_projection:
            self.query, query_size = self.linear(query_size, self.units, bias=True), self.units
        self.scorers = [scorer(query_size, size, self.units, self.rank, dtype=self.dtype_policy) for size in sizes]
        self.fusion, self.stand_in, self.output_size = None, None, sizes[0]
        if len(sizes) == 2:
            self.fusion = make_fusion(
                self.fusion_name,
                size=self.d,
                normalize=self.normalize,
                text_size=sizes[0],
                visual_size=sizes[1],
                dtype=self.dtype_policy,
            )
            self.output_size = self.fusion.output_size
            if self.has_stand_in:
                self.stand_in = self.add_weight(shape=(sizes[1],), initializer="ones", name="stand_in")

    def annotate(self, modality: int, values: tf.Tensor, mask: tf.Tensor, gain: tf.Tensor = None) -> Annotations:
        scorer = self.scorers[modality]
        if gain is None:
            return Annotations(values, scorer.keys(values), mask, tf.ones_like(mask, values.dtype))
        # Scaling the keys and the attention weights, never the values, leaves the frozen features without a gradient.
        scale = gain[..., None]
        keys = scorer.keys(values) * scale if scorer.keys_scale else scorer.keys(values * scale)
        return Annotations(values, keys, mask, gain)

    def attend(self, query: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tuple[tf.Tensor, ...]]:
        """For queries (batch, beam, n): contexts (batch, beam, output_size), and each modality's weights."""
        if self.query is not None:
            query = self.query(query)  # W2 s + b
        contexts, weights = [], []
        for scorer, (values, keys, mask, gain) in zip(self.scorers, memory, strict=True):
            scores = remember(scorer.score(query, keys))  # (batch, beam, positions)
            alpha = tf.nn.softmax(tf.where(mask[:, None], tf.cast(scores, tf.float32), -1e9))
            context = tf.matmul(tf.cast(alpha, values.dtype) * gain[:, None], values)  # (batch, beam, width)
            weights.append(alpha)
            contexts.append(remember(context))
        if self.stand_in is not None:
            present = tf.reduce_any(memory[1].mask, axis=1)[:, None, None]
            contexts[1] = tf.where(present, contexts[1], tf.cast(self.stand_in, contexts[1].dtype))
        if self.fusion is None:
            return contexts[0], tuple(weights)
        scale = self.output_size**0.5 if self.scale and self.fusion.normalize else 1.0
        return self.fusion(contexts) * scale, tuple(weights)

    def call(self, inputs: Sequence[tf.Tensor], mask: Sequence[tf.Tensor | None] | None = None) -> tf.Tensor:
        query, *modalities = inputs
        masks = mask[1:] if mask else [None] * len(modalities)
        memory = tuple(
            self.annotate(k, values, tf.ones(tf.shape(values)[:2], tf.bool) if known is None else known)
            for k, (values, known) in enumerate(zip(modalities, masks, strict=True))
        )
        if query.shape.rank == 2:
            return self.attend(query[:, None], memory)[0][:, 0]
        return self.attend(query, memory)[0]

    def compute_mask(self, inputs: Any, previous_mask: Sequence[tf.Tensor | None] | None) -> tf.Tensor | None:
        return previous_mask[0] if previous_mask else None

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (*input_shape[0][:-1], self.output_size)

    def get_config(self) -> dict[str, Any]:
        fusion = {"fusion": self.fusion_name, "d": self.d, "normalize": self.normalize, "scale": self.scale}
        scorer = {"scorer": self.scorer_name, "rank": self.rank}
        return super().get_config() | fusion | scorer | {"units": self.units, "stand_in": self.has_stand_in}
