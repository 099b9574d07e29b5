"""A translation model, composed of its parts."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import keras
import tensorflow as tf

from mmnmt_tf.fast.int8 import Int8Matrix
from mmnmt_tf.fast.loops import Nest
from mmnmt_tf.layers.base import Linear
from mmnmt_tf.model.embedding import Embedding
from mmnmt_tf.model.interfaces import (
    AttentionMaps,
    Decoder,
    EncodedImage,
    Encoder,
    Output,
    Source,
    Visual,
    register_part,
)

Example = Mapping[str, tf.Tensor]
_PARTS = ("source_embedding", "target_embedding", "encoder", "visual", "decoder", "output")
_OPTIONS = ("start_id", "end_id", "adapter_rank")


class Encoded(NamedTuple):
    state: Nest  # the decoder's first
    memory: Nest  # what it reads at every step
    attention: AttentionMaps  # the visual side's


@register_part
class Seq2Seq(keras.Model):
    """An encoder, a visual side, a decoder and an output layer.

    Args:
        source_embedding: None shares the target's.
        target_embedding: Also the output's matrix, if that is tied.
        encoder: Reads the source.
        visual: Reads the photo's features. None makes a text-only model.
        decoder: Writes the target.
        output: Turns the decoder's output into probabilities.
        start_id: What the decoder reads before the first word.
        end_id: The end mark of both vocabularies.
        adapter_rank: Freeze the model, and train an update of this rank to each of its matrices instead.

    It is called on a dictionary, such as `Translator.encode` makes, and returns log-probabilities
    (batch, time, words) under teacher forcing, with a Keras mask over the padding:

        source, target: int32 (batch, time), each sentence followed by at least one end mark
        features: (batch, positions, width), for a multimodal model
        has_photo: bool (batch,); all true if it is left out

    Unless `compile` names a loss, it is the targets' negative log-probability, summed over each sentence.

        translator = Translator.load("runs/text_only")
        translator.model.compile("adam", metrics=["sparse_categorical_accuracy"])
        translator.model.evaluate(translator.encode(["A dog runs."], ["Ein Hund rennt."]))
    """

    def __init__(
        self,
        *,
        source_embedding: Embedding | None,
        target_embedding: Embedding,
        encoder: Encoder,
        visual: Visual | None,
        decoder: Decoder,
        output: Output,
        start_id: int = 0,
        end_id: int = 0,
        adapter_rank: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.start_id, self.end_id, self.adapter_rank = start_id, end_id, adapter_rank
        if output.tied:
            output.tie_to(target_embedding)
        # A checkpoint lists the optimiser's variables in the order of these attributes.
        self.target_embedding = target_embedding
        self.source_embedding = source_embedding or target_embedding
        self.encoder = encoder
        self.visual = visual
        self.decoder = decoder
        self.predictor = output  # Keras has taken the name `output`
        self.supports_jit = False  # sentences vary in length, and each would be compiled anew
        if adapter_rank:
            self._add_adapters(adapter_rank)
        self.built = True

    def _add_adapters(self, rank: int) -> None:
        added_rows = self.target_embedding.adapter
        for weight in self.weights:
            weight.trainable = added_rows is not None and weight is added_rows.rows
        for layer in self.linear_layers():
            layer.add_adapter(rank)

    def linear_layers(self) -> list[Linear]:
        return [layer for layer in self._flatten_layers() if isinstance(layer, Linear)]

    def int8_matrices(self) -> list[Int8Matrix]:
        """None, unless it was loaded to translate in int8."""
        matrices = [*(layer.rounded for layer in self.linear_layers()), self.target_embedding.rounded]
        return [matrix for matrix in matrices if isinstance(matrix, Int8Matrix)]

    def tensorflow_variables(self) -> list[tf.Variable]:
        """With those that Keras does not know of."""
        of_matrices = [variable for matrix in self.int8_matrices() for variable in matrix.variables]
        return [weight.value for weight in self.weights] + of_matrices

    def encode(self, source: Source, training: bool = False) -> Encoded:
        words = self.source_embedding(source.ids)  # (batch, time, E)
        text = self.encoder.encode(words, source.lengths, training=training)
        image: EncodedImage | None = None
        attention: AttentionMaps = {}
        if self.visual is not None:
            text, image, attention = self.visual.encode(text, source.features, source.has_photo, training=training)
        state, memory = self.decoder.start(text, image, training=training)
        return Encoded(state, memory, attention)

    def step(self, previous: tf.Tensor, state: Nest, memory: Nest) -> tuple[tf.Tensor, Nest, AttentionMaps]:
        """From each hypothesis's last word (rows,): the input of `predictor`, the next state, and the attention."""
        return self.decoder.step(self.target_embedding(previous), state, memory)

    def log_probs(self, source: Source, target: tf.Tensor, training: bool = False) -> tf.Tensor:
        """Teacher forcing on target (batch, time): (batch, time, words)."""
        outputs = self._teacher_forced(source, target, training)
        log_probs = self.predictor.log_probs(tf.reshape(outputs, [-1, outputs.shape[-1]]))
        return tf.reshape(log_probs, [tf.shape(outputs)[0], -1, self.predictor.size])

    def token_losses(self, source: Source, target: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """The training loss of each real target token. Afterwards `losses` holds what the layers added."""
        self._clear_losses()  # as Keras does before `call`
        outputs = self._teacher_forced(source, target, training=True)
        real = tf.where(tf.sequence_mask(lengths, tf.shape(target)[1]))  # padding never reaches the output layer
        return self.predictor.token_losses(tf.gather_nd(outputs, real), tf.gather_nd(target, real))

    def _teacher_forced(self, source: Source, target: tf.Tensor, training: bool) -> tf.Tensor:
        state, memory, _ = self.encode(source, training=training)
        return self.decoder.unroll(self.target_embedding(self.previous_words(target)), state, memory, training=training)

    def previous_words(self, target: tf.Tensor) -> tf.Tensor:
        """What the decoder reads as it writes target (batch, time)."""
        return tf.pad(target, [[0, 0], [1, 0]], constant_values=self.start_id)[:, :-1]

    # What Keras calls in `fit`, `evaluate`, `predict` and `save`.

    def call(self, inputs: Example, training: bool = False) -> tf.Tensor:
        ids = tf.cast(inputs["source"], tf.int32)
        features = None if self.visual is None else inputs["features"]
        has_photo = inputs.get("has_photo", tf.ones(tf.shape(ids)[:1], tf.bool))
        source = Source(ids, self._lengths(ids), features, has_photo)
        return self.log_probs(source, tf.cast(inputs["target"], tf.int32), training=training)

    def compute_mask(self, inputs: Example, previous_mask: Any = None) -> tf.Tensor:
        return tf.sequence_mask(self._lengths(inputs["target"]), tf.shape(inputs["target"])[1])

    def compute_loss(
        self, x: Example, y: Any = None, y_pred: Any = None, sample_weight: Any = None, training: bool = True
    ) -> tf.Tensor:
        if self.loss is not None:
            return super().compute_loss(x, x["target"] if y is None else y, y_pred, sample_weight, training)
        picked = tf.gather(y_pred, x["target"], batch_dims=2)  # (batch, time)
        losses = -tf.reduce_sum(tf.where(self.compute_mask(x), picked, 0.0), axis=1)  # (batch,)
        total = tf.reduce_mean(losses if sample_weight is None else losses * tf.cast(sample_weight, losses.dtype))
        return tf.nn.scale_regularization_loss(total + self.added_loss())

    def added_loss(self) -> tf.Tensor:
        """The sum of the regularisers, and of what layers gave to `add_loss` in the last pass."""
        return sum((tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in self.losses), tf.constant(0.0))

    def compute_metrics(self, x: Example, y: Any, y_pred: Any, sample_weight: Any = None) -> dict[str, Any]:
        return super().compute_metrics(x, x["target"] if y is None else y, y_pred, sample_weight)

    def get_config(self) -> dict[str, Any]:
        own_source = None if self.source_embedding is self.target_embedding else self.source_embedding
        parts = own_source, self.target_embedding, self.encoder, self.visual, self.decoder, self.predictor
        serialized = dict(zip(_PARTS, map(keras.saving.serialize_keras_object, parts), strict=True))
        return super().get_config() | serialized | {name: getattr(self, name) for name in _OPTIONS}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {name: keras.saving.deserialize_keras_object(config[name]) for name in _PARTS})

    def _lengths(self, ids: tf.Tensor) -> tf.Tensor:
        """With the end mark."""
        words = tf.math.count_nonzero(tf.not_equal(ids, self.end_id), axis=1, dtype=tf.int32)
        return tf.minimum(words + 1, tf.shape(ids)[1])
