"""The decoder: the paper's equation 1, and the projection that equation 2 reads."""

import math
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.loops import Nest
from mmnmt_tf.fast.scan import scan
from mmnmt_tf.fast.xla import pad_to_few_lengths
from mmnmt_tf.layers.base import Linear, with_leading_axes_of
from mmnmt_tf.layers.dropout import Dropout
from mmnmt_tf.layers.multimodal_attention import Memory, MultimodalAttention
from mmnmt_tf.model.interfaces import AttentionMaps, Decoder, EncodedImage, EncodedText, register_part
from mmnmt_tf.model.recurrent.cells import CellState, DropoutMask, make_cell


class DecoderState(NamedTuple):
    cell: CellState  # s_t; its first part is the output o_t
    context: tf.Tensor  # c_t


@register_part
class RecurrentDecoder(Decoder):
    """A recurrent cell that attends to the words, and to the image if there is one.

    Args:
        embedding_size: E.
        text_size: Width of the encoder's output.
        image_size: Width of the visual annotations, or None for text alone.
        output_size: Width of õ.
        cell: The arguments of `make_cell`, but for the input's size. Its `units` are L.
        attention: The arguments of `MultimodalAttention`.
        input_feeding: The cell reads the previous context, as in the paper.
        conditional: After attention, a second cell updates the state with the context.
        deep_output: õ also reads the previous word, and ends in tanh.
        embedding_dropout: Dropout on the words.
        output_dropout: Dropout on õ.
        variational: Those two use one mask for all of a sentence's steps.

        state, memory = decoder.start(text, image)
        outputs = decoder.unroll(words, state, memory)  # (batch, time, output_size)
    """

    def __init__(
        self,
        *,
        embedding_size: int,
        text_size: int,
        image_size: int | None,
        output_size: int,
        cell: dict[str, Any],
        attention: dict[str, Any],
        input_feeding: bool = True,
        conditional: bool = False,
        deep_output: bool = False,
        embedding_dropout: float = 0.0,
        output_dropout: float = 0.0,
        variational: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        units, dtype = cell["units"], self.dtype_policy
        self.output_size, self.deep_output = output_size, deep_output
        attender = MultimodalAttention(**attention, dtype=dtype)
        attender.build([(None, units), *((None, None, size) for size in (text_size, image_size) if size)])
        context_size = attender.output_size
        second_cell = make_cell(input_size=context_size, **cell, dtype=dtype) if conditional else None
        # A checkpoint lists the optimiser's variables in the order of these attributes.
        self.cell = make_cell(input_size=units, **cell, dtype=dtype)
        self.attention = attender
        self.second_cell = second_cell
        self.bridge = self.linear(text_size, units, bias=True)

        # W_in is kept as two blocks, so that the words' block runs before the loop. Xavier's limit is the whole's.
        limit = math.sqrt(6 / (embedding_size + context_size * input_feeding + units))

        def block_of_w_in(inputs: int) -> Linear:
            return self.linear(inputs, units, initializer=keras.initializers.RandomUniform(-limit, limit))

        self.word_input = block_of_w_in(embedding_size)
        self.context_input = block_of_w_in(context_size) if input_feeding else None
        self.projection = self.linear(units + context_size + embedding_size * deep_output, output_size, bias=True)
        self.word_dropout = Dropout(embedding_dropout, site="target", variational=variational)
        self.output_dropout = Dropout(output_dropout, site="output", variational=variational)
        self.built = True

    def start(
        self, text: EncodedText, image: EncodedImage | None, training: bool = False
    ) -> tuple[DecoderState, Memory]:
        words, mask = text.annotations, text.mask
        if training:
            words, mask = pad_to_few_lengths(words), pad_to_few_lengths(mask)
        memory: Memory = (self.attention.annotate(0, words, mask),)
        if image is not None:
            memory += (self.attention.annotate(1, image.annotations, image.mask, image.gain),)
        first = tf.tanh(self.bridge(text.sentence))  # s_0 = tanh(W_init h_T + b_init): (batch, L)
        context = tf.zeros([tf.shape(first)[0], self.attention.output_size], first.dtype)  # c_0 = 0
        return DecoderState(self.cell.start(first), context), memory

    def step(
        self, word: tf.Tensor, state: DecoderState, memory: Memory
    ) -> tuple[tf.Tensor, DecoderState, AttentionMaps]:
        state, weights = self._next_state(self._from_words(word), state, memory)
        output = self._read_out(state.cell[0], state.context, word)
        return output, state, dict(zip(("words", "image"), weights, strict=False))

    def unroll(self, words: tf.Tensor, state: DecoderState, memory: Memory, training: bool = False) -> tf.Tensor:
        def step(from_word: tf.Tensor, state: DecoderState, constants: Nest) -> tuple[DecoderState, Nest]:
            memory, mask = constants
            state, _ = self._next_state(from_word, state, memory, mask)
            return state, (state.cell[0], state.context)

        mask = self.cell.dropout_mask("decoder", tf.shape(words)[0], training)
        frozen = [*mask, memory[0].gain, *(image.values for image in memory[1:])]
        words = tf.transpose(self.word_dropout(words, training=training), [1, 0, 2])  # (time, batch, E)
        _, (hidden, contexts) = scan(step, self._from_words(words), state, (memory, mask), layer=self, frozen=frozen)
        outputs = tf.transpose(self._read_out(hidden, contexts, words), [1, 0, 2])  # (batch, time, output_size)
        return self.output_dropout(outputs, training=training)

    def _next_state(
        self, from_word: tf.Tensor, state: DecoderState, memory: Memory, mask: DropoutMask = ()
    ) -> tuple[DecoderState, Nest]:
        """Equation 1, s_t, o_t = LSTM(s_{t-1}, W_in [y_{t-1}; c_{t-1}]), and then the context c_t."""
        gates = from_word
        if self.context_input is not None:
            x = from_word + self.context_input(state.context)  # W_in [y; c]: (rows, L)
            gates = self.cell.from_input(x)
        cell = self.cell.step(gates, state.cell, mask)  # s_t and o_t: (rows, L) each

        queries = tf.reshape(cell[0], [tf.shape(memory[0].mask)[0], -1, self.cell.units])  # (batch, beam, L)
        context, weights = self.attention.attend(queries, memory)  # c_t: (batch, beam, width)
        context = with_leading_axes_of(gates, tf.reshape(context, [-1, context.shape[-1]]))  # (rows, width)
        if self.second_cell is not None:
            cell = self.second_cell.step(self.second_cell.from_input(context), cell, mask)
        return DecoderState(cell, context), weights

    def _from_words(self, words: tf.Tensor) -> tf.Tensor:
        """As much of equation 1 as needs no earlier step: W_in y, and without input feeding the cell's product too."""
        x = self.word_input(words)
        return self.cell.from_input(x) if self.context_input is None else x

    def _read_out(self, hidden: tf.Tensor, context: tf.Tensor, word: tf.Tensor) -> tf.Tensor:
        """õ_t = W_proj [o_t; c_t] + b_proj, or a deep output."""
        if self.deep_output:
            return tf.tanh(self.projection(tf.concat([hidden, context, word], axis=-1)))
        return self.projection(tf.concat([hidden, context], axis=-1))
