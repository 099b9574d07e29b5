"""The textual encoder."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from mmnmt_tf.layers.block import Block
from mmnmt_tf.layers.cells import Cell
from mmnmt_tf.layers.noise import Noise
from mmnmt_tf.layers.scan import Nest, loop, scan


class Bidirectional(Block):
    """h_i = [forward h_i; backward h_i]. Both directions run in one loop."""

    def __init__(self, make_cell: Callable[[int], Cell], input_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cells = [make_cell(input_size), make_cell(input_size)]
        self.built = True

    def read(self, x: tf.Tensor, lengths: tf.Tensor, noise: Noise | None) -> tuple[tf.Tensor, tf.Tensor]:
        """x (batch, time, n) -> annotations (batch, time, 2L) and both final states (batch, 2L), padding ignored."""

        def reverse(sequences: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(sequences, lengths, seq_axis=0, batch_axis=1)

        def step(projected: Nest, states: Nest, keeps: Nest) -> tuple[Nest, Nest]:
            states = tuple(cell.step(*rest) for cell, *rest in zip(self.cells, projected, states, keeps, strict=True))
            return states, tuple(state[0] for state in states)

        rows, x = tf.shape(x)[0], tf.transpose(x, [1, 0, 2])
        projected = (self.cells[0].project(x), self.cells[1].project(reverse(x)))
        states = tuple(cell.start(tf.zeros([rows, cell.units], x.dtype)) for cell in self.cells)
        keeps = tuple(cell.keep_mask(noise, f"direction {k}", rows) for k, cell in enumerate(self.cells))
        if noise is None:
            _, (forward, backward) = loop(step, projected, states, keeps)
        else:
            _, (forward, backward) = scan(step, projected, states, keeps, self.weights, tf.nest.flatten(keeps))
        # Padding comes last in both directions, so it reaches no state that is read.
        ends = tf.stack([lengths - 1, tf.range(rows)], axis=1)
        final = tf.concat([tf.gather_nd(forward, ends), tf.gather_nd(backward, ends)], axis=-1)
        return tf.transpose(tf.concat([forward, reverse(backward)], axis=-1), [1, 0, 2]), final
