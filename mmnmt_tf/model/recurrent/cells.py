"""Recurrent cells. The input's product is a method of its own, so that a caller can do it for all steps at once."""

from abc import ABC, abstractmethod
from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.layers.base import BaseLayer
from mmnmt_tf.layers.dropout import key_at

CellState = tuple[tf.Tensor, ...]  # the hidden state comes first
DropoutMask = tuple[tf.Tensor, ...]  # one mask, or none


class LayerNorm(BaseLayer):
    """Over the last axis, for any rank. The cell's bias does the centring."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gamma = self.add_weight(shape=(width,), initializer="ones", name="gamma", autocast=False)
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.cast(x, tf.float32)
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.cast((x - mean) * tf.math.rsqrt(variance + 1e-5) * self.gamma.value, self.compute_dtype)


class Cell(BaseLayer, ABC):
    """Base of the cells.

    Args:
        input_size: Width of x.
        units: Width of h.
        layer_norm: Normalise W x and U h.
        orthogonal: Start each gate's block of U orthogonal.
        dropout: Rate of variational dropout on h.
    """

    gate_biases: tuple[float, ...]  # the first value of each gate's bias
    state_parts: int

    def __init__(
        self,
        *,
        input_size: int,
        units: int,
        layer_norm: bool = False,
        orthogonal: bool = False,
        dropout: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.dropout = units, dropout
        gates = len(self.gate_biases)

        def orthogonal_gates(shape: Any, dtype: Any) -> tf.Tensor:
            return tf.concat([keras.initializers.Orthogonal()((units, units), dtype) for _ in range(gates)], axis=1)

        self.entry = self.linear(input_size, gates * units)
        initializer = orthogonal_gates if orthogonal else "glorot_uniform"
        self.recurrent = self.linear(units, gates * units, initializer=initializer)
        self.bias = self.add_weight(
            shape=(gates * units,), initializer=lambda shape, dtype: tf.repeat(self.gate_biases, units), name="bias"
        )
        self.entry_norm, self.recurrent_norm = (
            LayerNorm(gates * units, dtype=self.dtype_policy) if layer_norm else None for _ in range(2)
        )
        self.built = True

    def start(self, value: tf.Tensor) -> CellState:
        return (value,) * self.state_parts

    def dropout_mask(self, site: str, rows: tf.Tensor, training: bool) -> DropoutMask:
        """The mask that variational dropout puts on h at every step, if there is one."""
        if not (training and self.dropout):
            return ()
        return (key_at(site).dropout_mask(self.dropout, [rows, self.units], self.compute_dtype),)

    def from_input(self, x: tf.Tensor) -> tf.Tensor:
        """W x + b: (..., input_size) -> (..., gates × units)."""
        gates = self.entry(x) if self.entry_norm is None else self.entry_norm(self.entry(x))
        return gates + tf.cast(self.bias, gates.dtype)

    def step(self, from_input: tf.Tensor, state: CellState, mask: DropoutMask = ()) -> CellState:
        from_state = self.recurrent(state[0] * mask[0] if mask else state[0])  # U h: (rows, gates × units)
        if self.recurrent_norm is not None:
            from_state = self.recurrent_norm(from_state)
        return self.update(from_input, from_state, state)

    @abstractmethod
    def update(self, from_input: tf.Tensor, from_state: tf.Tensor, state: CellState) -> CellState:
        """The next state, from W x + b and U h."""


class LSTM(Cell):
    gate_biases = (0.0, 1.0, 0.0, 0.0)  # the forget gate starts open
    state_parts = 2

    def update(self, from_input: tf.Tensor, from_state: tf.Tensor, state: CellState) -> CellState:
        _, memory = state
        input_gate, forget_gate, candidate, output_gate = tf.split(from_input + from_state, 4, axis=-1)
        memory = tf.sigmoid(forget_gate) * memory + tf.sigmoid(input_gate) * tf.tanh(candidate)
        hidden = tf.sigmoid(output_gate) * tf.tanh(memory)
        return hidden, memory


class GRU(Cell):
    """The reset gate acts after the recurrent product, which leaves one product a step."""

    gate_biases = (0.0, 0.0, 0.0)
    state_parts = 1

    def update(self, from_input: tf.Tensor, from_state: tf.Tensor, state: CellState) -> CellState:
        (hidden,) = state
        x_update, x_reset, x_candidate = tf.split(from_input, 3, axis=-1)
        h_update, h_reset, h_candidate = tf.split(from_state, 3, axis=-1)
        update_gate = tf.sigmoid(x_update + h_update)
        reset_gate = tf.sigmoid(x_reset + h_reset)
        candidate = tf.tanh(x_candidate + reset_gate * h_candidate)
        return (update_gate * hidden + (1 - update_gate) * candidate,)


def make_cell(*, kind: str = "lstm", **arguments: Any) -> Cell:
    return {"lstm": LSTM, "gru": GRU}[kind](**arguments)
