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
    """With a `second_cell` it is conditional: after attention, that cell updates the state with the context."""

    def __init__(
        self,
        cell: Cell,
        attention: MultimodalAttention,
        embedding_size: int,
        summary_size: int,
        output_size: int,
        input_feeding: bool,
        second_cell: Cell | None = None,
        deep_output: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.cell, self.attention, self.second_cell, self.deep_output = cell, attention, second_cell, deep_output
        units, context_size = cell.units, attention.output_size
        self.bridge = self.linear(summary_size, units, bias=True)
        # W_in is kept as two blocks, so that the words' block runs before the loop. Xavier's limit is the whole's.
        limit = math.sqrt(6 / (embedding_size + context_size * input_feeding + units))
        self.word_input = self.linear(embedding_size, units, False, keras.initializers.RandomUniform(-limit, limit))
        self.context_input = None
        if input_feeding:
            initializer = keras.initializers.RandomUniform(-limit, limit)
            self.context_input = self.linear(context_size, units, False, initializer)
        self.projection = self.linear(units + context_size + embedding_size * deep_output, output_size, bias=True)
        self.built = True

    def start(self, summary: tf.Tensor) -> DecoderState:
        """s_0 = tanh(W_init h_T + b_init), and c_0 = 0."""
        context = tf.zeros([tf.shape(summary)[0], self.attention.output_size], summary.dtype)
        return DecoderState(self.cell.start(tf.tanh(self.bridge(summary))), context)

    def step(self, word: tf.Tensor, state: DecoderState, memory: Memory) -> tuple[tf.Tensor, DecoderState, Nest]:
        """From embeddings (rows, E): õ (rows, output_size), the next state, and the attention weights."""
        state, weights = self._advance(self._before_loop(word), state, memory, ())
        return self._read_out(state.cell[0], state.context, word), state, weights

    def unroll(self, words: tf.Tensor, state: DecoderState, memory: Memory, noise: Noise | None) -> tf.Tensor:
        """Teacher forcing: embeddings (batch, time, E) -> õ (batch, time, output_size)."""

        def step(word: tf.Tensor, state: DecoderState, constants: Nest) -> tuple[DecoderState, Nest]:
            state, _ = self._advance(word, state, *constants)
            return state, (state.cell[0], state.context)

        keep = self.cell.keep_mask(noise, "decoder", tf.shape(words)[0])
        frozen = [*keep, memory[0].gain, *(image.values for image in memory[1:])]
        words = tf.transpose(words, [1, 0, 2])
        _, (hidden, contexts) = scan(step, self._before_loop(words), state, (memory, keep), self.weights, frozen)
        return tf.transpose(self._read_out(hidden, contexts, words), [1, 0, 2])

    def _before_loop(self, words: tf.Tensor) -> tf.Tensor:
        """As much of the cell's input as the words alone decide."""
        x = self.word_input(words)
        return self.cell.project(x) if self.context_input is None else x

    def _advance(self, x: tf.Tensor, state: DecoderState, memory: Memory, keep: Nest) -> tuple[DecoderState, Nest]:
        """s_t, o_t = LSTM(s_{t-1}, W_in [y_{t-1}; c_{t-1}]), then c_t. `x` comes from `_before_loop`."""
        if self.context_input is not None:
            x = self.cell.project(x + self.context_input(state.context))
        cell = self.cell.step(x, state.cell, keep)
        queries = tf.reshape(cell[0], [tf.shape(memory[0].mask)[0], -1, self.cell.units])  # (batch, beam, L)
        context, weights = self.attention.attend(queries, memory)
        context = with_leading_axes_of(x, tf.reshape(context, [-1, context.shape[-1]]))
        if self.second_cell is not None:
            cell = self.second_cell.step(self.second_cell.project(context), cell, keep)
        return DecoderState(cell, context), weights

    def _read_out(self, hidden: tf.Tensor, context: tf.Tensor, word: tf.Tensor) -> tf.Tensor:
        """õ_t = W_proj [o_t; c_t] + b_proj, or a deep output."""
        if self.deep_output:
            return tf.tanh(self.projection(tf.concat([hidden, context, word], axis=-1)))
        return self.projection(tf.concat([hidden, context], axis=-1))
