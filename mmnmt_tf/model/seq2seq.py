"""The paper's model."""

from typing import Any, NamedTuple

import tensorflow as tf

from mmnmt_tf.config import Config
from mmnmt_tf.layers.cells import CELLS, Cell
from mmnmt_tf.layers.decoder import Decoder, DecoderState
from mmnmt_tf.layers.encoder import Bidirectional
from mmnmt_tf.layers.multimodal_attention import Memory, MultimodalAttention
from mmnmt_tf.layers.noise import Dropout, Noise
from mmnmt_tf.layers.outputs import OUTPUTS, Embedding
from mmnmt_tf.layers.pre_attention import PreAttention
from mmnmt_tf.model.fitting import FittedModel
from mmnmt_tf.model.inputs import Batch, Source

# Each length of the annotations is a shape to compile, so training rounds them up.
LENGTH_STEP = 8


class Encoded(NamedTuple):
    memory: Memory
    summary: tf.Tensor  # (batch, 2L), the encoder's last state


class Seq2Seq(FittedModel):
    """Id 0 is the end mark, and also the word before the first."""

    def __init__(self, config: Config, source_words: int, target_words: int, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        model, dtype = config.model, self.dtype_policy
        hidden, embedding, tied = model.hidden_size, model.embedding_size, model.tie_embeddings != "none"
        self.multimodal, self.normalize_features = model.multimodal, config.images.normalize
        self.drop_embeddings, self.drop_annotations, self.drop_output = (
            Dropout(model.dropout if rate is None else rate, model.variational_dropout).apply
            for rate in (model.embedding_dropout, model.annotation_dropout, model.output_dropout)
        )

        def cell(input_size: int) -> Cell:
            dropout = model.dropout if model.variational_dropout else 0.0
            return CELLS[model.cell](input_size, hidden, model.layer_norm, model.orthogonal, dropout, dtype=dtype)

        self.embedding_scale = embedding**0.5 if model.scale_embeddings else 1.0
        self.target_embedding = Embedding(target_words, embedding, dtype=dtype)
        shared = model.tie_embeddings == "all"
        self.source_embedding = self.target_embedding if shared else Embedding(source_words, embedding, dtype=dtype)
        input_sizes = [embedding] + [2 * hidden] * (model.encoder_layers - 1)
        self.encoder = [Bidirectional(cell, size, dtype=dtype) for size in input_sizes]

        self.pre_attention = None
        if model.pre_attention != "none":
            pooling = (model.pre_attention, model.pre_attention_size, model.pre_attention_normalize)
            self.pre_attention = PreAttention(hidden, *pooling, dtype=dtype)
            self.pre_attention.build([(None, 2 * hidden), (None, None, channels)])
        fusion = (model.fusion, model.fusion_size, model.fusion_normalize)
        stand_in = config.data.missing_images == "mask"
        attention = MultimodalAttention(hidden, *fusion, model.scorer, model.scorer_rank, stand_in, dtype=dtype)
        attention.build([(None, hidden), (None, None, 2 * hidden)] + [(None, None, channels)] * model.multimodal)

        width = embedding if tied else hidden
        variants = model.input_feeding, cell(attention.output_size) if model.conditional else None, model.deep_output
        self.decoder = Decoder(cell(hidden), attention, embedding, 2 * hidden, width, *variants, dtype=dtype)
        words = self.target_embedding if tied else Embedding(target_words, width, dtype=dtype)
        self.predictor = OUTPUTS[model.output](words, model.output_samples, config.train.label_smoothing, dtype=dtype)
        self.built = True

    def encode(self, source: Source, noise: Noise | None = None) -> Encoded:
        words = self.drop_embeddings(self.source_embedding(source.ids) * self.embedding_scale, noise, "source")
        for depth, layer in enumerate(self.encoder):
            words, summary = layer.read(words, source.lengths, noise and noise.at(f"encoder {depth}"))
            words = self.drop_annotations(words, noise, f"annotations {depth}")
        if noise is not None:
            words = tf.pad(words, [[0, 0], [0, -tf.shape(words)[1] % LENGTH_STEP], [0, 0]])
        annotate = self.decoder.attention.annotate
        memory: Memory = (annotate(0, words, tf.sequence_mask(source.lengths, tf.shape(words)[1])),)
        if self.multimodal:
            image = self._normalized(source.features)
            gain = None if self.pre_attention is None else self.pre_attention.gain(summary, image)
            memory += (annotate(1, image, tf.broadcast_to(source.has_photo[:, None], tf.shape(image)[:2]), gain),)
        return Encoded(memory, summary)

    def initial_state(self, encoded: Encoded) -> DecoderState:
        return self.decoder.start(encoded.summary)

    def step(self, previous: tf.Tensor, state: DecoderState, memory: Memory) -> tuple[tf.Tensor, DecoderState, Any]:
        """From each hypothesis's last word: õ for `predictor`, the next state, and the attention weights."""
        return self.decoder.step(self.target_embedding(previous) * self.embedding_scale, state, memory)

    def call(self, inputs: tuple[Source, tf.Tensor]) -> tf.Tensor:
        """Teacher forcing: `(source, target)` -> log-probabilities (batch, time, words)."""
        outputs = self._teacher_forced(*inputs, noise=None)
        log_probs = self.predictor.log_probs(tf.reshape(outputs, [-1, outputs.shape[-1]]))
        return tf.reshape(log_probs, [tf.shape(outputs)[0], -1, self.predictor.size])

    def token_losses(self, batch: Batch) -> tf.Tensor:
        """The training loss of each real target token. Padding never reaches the output layer."""
        outputs = self._teacher_forced(batch.source, batch.target, batch.noise)
        real = tf.where(tf.sequence_mask(batch.target_lengths, tf.shape(batch.target)[1]))
        return self.predictor.token_losses(tf.gather_nd(outputs, real), tf.gather_nd(batch.target, real), batch.noise)

    def _teacher_forced(self, source: Source, target: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        encoded = self.encode(source, noise)
        previous = tf.pad(target, [[0, 0], [1, 0]])[:, :-1]
        words = self.drop_embeddings(self.target_embedding(previous) * self.embedding_scale, noise, "target")
        outputs = self.decoder.unroll(words, self.initial_state(encoded), encoded.memory, noise)
        return self.drop_output(outputs, noise, "output")

    def _normalized(self, features: tf.Tensor) -> tf.Tensor:
        if self.normalize_features != "none":
            length = features.shape[-1] ** 0.5 if self.normalize_features == "rms" else 1.0
            features = length * tf.math.l2_normalize(tf.cast(features, tf.float32), axis=-1)
        return tf.cast(features, self.compute_dtype)
