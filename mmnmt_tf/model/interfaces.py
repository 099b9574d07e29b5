"""The four parts of a model, and what passes between them.

A part takes only numbers, strings and dictionaries of them, which lets Keras write its `get_config`.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.loops import Nest
from mmnmt_tf.layers.base import BaseLayer
from mmnmt_tf.model.embedding import Embedding

register_part = keras.saving.register_keras_serializable(package="mmnmt")

AttentionMaps = dict[str, tf.Tensor]  # by name: "words", "image", "pre_attention", "words_to_image"


class Source(NamedTuple):
    """What a model reads. Any array type will do for a tensor."""

    ids: tf.Tensor  # (batch, time), each sentence with its end mark
    lengths: tf.Tensor  # (batch,), at least 1
    features: tf.Tensor  # (batch, positions, width); one position of zeros will do if no row has a photo
    has_photo: tf.Tensor  # (batch,)


class EncodedText(NamedTuple):
    annotations: tf.Tensor  # (batch, time, width)
    mask: tf.Tensor  # (batch, time), false for padding
    sentence: tf.Tensor  # (batch, width): the whole sentence in one vector, made however the encoder likes


class EncodedImage(NamedTuple):
    annotations: tf.Tensor  # (batch, positions, width)
    mask: tf.Tensor  # (batch, positions), false for all of a missing photo
    gain: tf.Tensor | None  # (batch, positions): each annotation counts this many times


class LivePlaces(NamedTuple):
    """Which places of a search's beams hold a hypothesis. Only those have a row in the decoder's state."""

    places: tf.Tensor  # (live,): sentence × beam + the place in that sentence's beam
    rows: tf.Tensor  # (sentences, beam): the inverse, with row 0 for a place that is not live


class Encoder(BaseLayer, ABC):
    output_size: int

    @abstractmethod
    def encode(self, words: tf.Tensor, lengths: tf.Tensor, training: bool = False) -> EncodedText:
        """From embeddings (batch, time, E)."""


class Visual(BaseLayer, ABC):
    passes_image = True  # to the decoder

    @abstractmethod
    def encode(
        self, text: EncodedText, features: tf.Tensor, has_photo: tf.Tensor, training: bool = False
    ) -> tuple[EncodedText, EncodedImage | None, AttentionMaps]:
        """What the decoder attends to. A visual side may change the text, and need not pass an image on."""


class Decoder(BaseLayer, ABC):
    """Its state has a row for each hypothesis, and its memory a row for each sentence.

    A sentence's hypotheses stand side by side. An axis of the state that starts empty may grow with each step.
    """

    output_size: int

    @abstractmethod
    def start(self, text: EncodedText, image: EncodedImage | None, training: bool = False) -> tuple[Nest, Nest]:
        """The first state, and the memory that every step reads."""

    @abstractmethod
    def step(self, word: tf.Tensor, state: Nest, memory: Nest) -> tuple[tf.Tensor, Nest, AttentionMaps]:
        """From embeddings (rows, E): outputs (rows, output_size), the next state, and maps (batch, beam, positions)."""

    def step_live(self, word: tf.Tensor, state: Nest, memory: Nest, live: LivePlaces) -> tuple[tf.Tensor, Nest]:
        """`step` for some places. Each copies its sentence's memory, which costs less than stepping the others."""
        sentences = live.places // tf.shape(live.rows)[1]
        return self.step(word, state, tf.nest.map_structure(lambda part: tf.gather(part, sentences), memory))[:2]

    @abstractmethod
    def unroll(self, words: tf.Tensor, state: Nest, memory: Nest, training: bool = False) -> tf.Tensor:
        """Teacher forcing: embeddings (batch, time, E) -> outputs (batch, time, output_size)."""


class Output(BaseLayer, ABC):
    size: int  # of the target vocabulary
    tied: bool

    @abstractmethod
    def tie_to(self, embedding: Embedding) -> None:
        """Take the target embedding as the output matrix."""

    @abstractmethod
    def log_probs(self, x: tf.Tensor) -> tf.Tensor:
        """The decoder's outputs (rows, width) -> float32 (rows, size)."""

    @abstractmethod
    def token_losses(self, x: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """The training loss of each row, (rows,)."""
