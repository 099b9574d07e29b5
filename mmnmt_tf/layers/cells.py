"""Recurrent cells. The input's product is a method of its own, so that a caller can do it for all steps at once."""

from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.layers.block import Block
from mmnmt_tf.layers.noise import Noise

CellState = tuple[tf.Tensor, ...]  # the hidden state comes first


class LayerNorm(Block):
    """Over the last axis, for any rank. The cell's bias does the centring."""

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gamma = self.add_weight(shape=(width,), initializer="ones", name="gamma", autocast=False)
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.cast(x, tf.float32)
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.cast((x - mean) * tf.math.rsqrt(variance + 1e-5) * self.gamma.value, self.compute_dtype)


class Cell(Block):
    gate_biases: tuple[float, ...]  # the first value of each gate's bias
    state_parts: int

    def __init__(
        self, input_size: int, units: int, layer_norm: bool, orthogonal: bool, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.dropout = units, dropout
        gates = len(self.gate_biases)

        def orthogonal_gates(shape: Any, dtype: Any) -> tf.Tensor:
            return tf.concat([keras.initializers.Orthogonal()((units, units), dtype) for _ in range(gates)], axis=1)

        self.entry = self.linear(input_size, gates * units)
        self.recurrent = self.linear(units, gates * units, False, orthogonal_gates if orthogonal else "glorot_uniform")
        self.bias = self.add_weight(
            shape=(gates * units,), initializer=lambda shape, dtype: tf.repeat(self.gate_biases, units), name="bias"
        )
        self.entry_norm, self.recurrent_norm = (
            LayerNorm(gates * units, dtype=self.dtype_policy) if layer_norm else None for _ in range(2)
        )
        self.built = True

    def start(self, value: tf.Tensor) -> CellState:
        return (value,) * self.state_parts

    def keep_mask(self, noise: Noise | None, site: str, rows: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """The mask that variational dropout puts on the recurrent input at every step, if there is one."""
        if noise is None or not self.dropout:
            return ()
        return (noise.at(site).keep(self.dropout, [rows, self.units], self.compute_dtype),)

    def project(self, x: tf.Tensor) -> tf.Tensor:
        gates = self.entry(x) if self.entry_norm is None else self.entry_norm(self.entry(x))
        return gates + tf.cast(self.bias, gates.dtype)

    def step(self, projected: tf.Tensor, state: CellState, keep: tuple[tf.Tensor, ...] = ()) -> CellState:
        recurrent = self.recurrent(state[0] * keep[0] if keep else state[0])
        if self.recurrent_norm is not None:
            recurrent = self.recurrent_norm(recurrent)
        return self.update(projected, recurrent, state)

    def update(self, projected: tf.Tensor, recurrent: tf.Tensor, state: CellState) -> CellState:
        raise TypeError(f"{type(self).__name__} must define update().")


class LSTM(Cell):
    gate_biases = (0.0, 1.0, 0.0, 0.0)  # remember by default
    state_parts = 2

    def update(self, projected: tf.Tensor, recurrent: tf.Tensor, state: CellState) -> CellState:
        admit, retain, candidate, emit = tf.split(projected + recurrent, 4, axis=-1)
        memory = tf.sigmoid(retain) * state[1] + tf.sigmoid(admit) * tf.tanh(candidate)
        return tf.sigmoid(emit) * tf.tanh(memory), memory


class GRU(Cell):
    """The reset gate acts after the recurrent product, which leaves one product a step."""

    gate_biases = (0.0, 0.0, 0.0)
    state_parts = 1

    def update(self, projected: tf.Tensor, recurrent: tf.Tensor, state: CellState) -> CellState:
        new, old = tf.split(projected, 3, axis=-1), tf.split(recurrent, 3, axis=-1)
        retain, reset = tf.sigmoid(new[0] + old[0]), tf.sigmoid(new[1] + old[1])
        return (retain * state[0] + (1 - retain) * tf.tanh(new[2] + reset * old[2]),)


CELLS: dict[str, type[Cell]] = {"lstm": LSTM, "gru": GRU}
