"""The decoder: the paper's equation 1, and the projection that equation 2 reads."""

import math
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.layers.block import Block, with_leading_axes_of
from mmnmt_tf.layers.cells import Cell, CellState
from mmnmt_tf.layers.multimodal_attention import Memory, MultimodalAttention
from mmnmt_tf.layers.noise import Noise
from mmnmt_tf.layers.scan import Nest, scan


class DecoderState(NamedTuple):
    """One row for each hypothesis, those of a sentence side by side."""

    cell: CellState
    context: tf.Tensor


class Decoder(Block):
    def __init__(
        self,
        cell: Cell,
        attention: MultimodalAttention,
        embedding_size: int,
        summary_size: int,
        output_size: int,
        input_feeding: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell, self.attention = cell, attention
        units, context_size = cell.units, attention.output_size
        self.bridge = self.linear(summary_size, units, bias=True)
        # W_in is kept as two blocks, so that the words' block runs before the loop. Xavier's limit is the whole's.
        limit = math.sqrt(6 / (embedding_size + context_size * input_feeding + units))
        self.word_input = self.linear(embedding_size, units, False, keras.initializers.RandomUniform(-limit, limit))
        self.context_input = None
        if input_feeding:
            initializer = keras.initializers.RandomUniform(-limit, limit)
            self.context_input = self.linear(context_size, units, False, initializer)
        self.projection = self.linear(units + context_size, output_size, bias=True)
        self.built = True

    def start(self, summary: tf.Tensor) -> DecoderState:
        """s_0 = tanh(W_init h_T + b_init), and c_0 = 0."""
        context = tf.zeros([tf.shape(summary)[0], self.attention.output_size], summary.dtype)
        return DecoderState(self.cell.start(tf.tanh(self.bridge(summary))), context)

    def step(self, word: tf.Tensor, state: DecoderState, memory: Memory) -> tuple[tf.Tensor, DecoderState, Nest]:
        """From embeddings (rows, E): õ (rows, output_size), the next state, and the attention weights."""
        state, weights = self._advance(self.word_input(word), state, memory, ())
        return self._read_out(state.cell[0], state.context), state, weights

    def unroll(self, words: tf.Tensor, state: DecoderState, memory: Memory, noise: Noise | None) -> tf.Tensor:
        """Teacher forcing: embeddings (batch, time, E) -> õ (batch, time, output_size)."""

        def step(word: tf.Tensor, state: DecoderState, constants: Nest) -> tuple[DecoderState, Nest]:
            state, _ = self._advance(word, state, *constants)
            return state, (state.cell[0], state.context)

        keep = self.cell.keep_mask(noise, "decoder", tf.shape(words)[0])
        frozen = [*keep, memory[0].gain, *(image.values for image in memory[1:])]
        inputs = self.word_input(tf.transpose(words, [1, 0, 2]))
        _, outputs = scan(step, inputs, state, (memory, keep), self.weights, frozen)
        return tf.transpose(self._read_out(*outputs), [1, 0, 2])

    def _advance(self, x: tf.Tensor, state: DecoderState, memory: Memory, keep: Nest) -> tuple[DecoderState, Nest]:
        """s_t, o_t = LSTM(s_{t-1}, W_in [y_{t-1}; c_{t-1}]), then c_t. `x` is the words' part of that product."""
        if self.context_input is not None:
            x += self.context_input(state.context)
        cell = self.cell.step(self.cell.project(x), state.cell, keep)
        queries = tf.reshape(cell[0], [tf.shape(memory[0].mask)[0], -1, self.cell.units])  # (batch, beam, L)
        context, weights = self.attention.attend(queries, memory)
        return DecoderState(cell, with_leading_axes_of(x, tf.reshape(context, [-1, context.shape[-1]]))), weights

    def _read_out(self, hidden: tf.Tensor, context: tf.Tensor) -> tf.Tensor:
        """õ_t = W_proj [o_t; c_t] + b_proj"""
        return self.projection(tf.concat([hidden, context], axis=-1))
