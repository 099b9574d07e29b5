"""Loops over time, inside the graph."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

Nest = Any  # tensors in tuples and dictionaries
StepFunction = Callable[[Nest, Nest, Nest], tuple[Nest, Nest]]  # (input, state, constants) -> (state, output)
_map = tf.nest.map_structure


def loop(step: StepFunction, inputs: Nest, state: Nest, constants: Nest = ()) -> tuple[Nest, Nest]:
    """The last state and the outputs, for inputs and outputs of shape (time, batch, ...). The state may grow."""
    function = tf.function(step, autograph=False, reduce_retracing=True)
    state, outputs = run_steps(
        lambda t, state: function(at_time(inputs, t), state, constants), state, length_of(inputs)
    )
    return state, stacked(outputs)


def run_steps(
    step: Callable[[tf.Tensor, Nest], tuple[Nest, Nest]], carried: Nest, length: tf.Tensor, backwards: bool = False
) -> tuple[Nest, Nest]:
    """Call `step(t, carried) -> (carried, record)` for each t, and gather the records in arrays."""

    def time(count: Any) -> tf.Tensor:
        return length - 1 - count if backwards else tf.convert_to_tensor(count)

    def body(count: tf.Tensor, carried: Nest, arrays: Nest) -> Nest:
        following, record = step(time(count), carried)
        following = _map(tf.ensure_shape, following, shapes)
        return count + 1, following, _map(lambda array, each: array.write(time(count), each), arrays, record)

    # The first step runs outside the loop, to show what a step returns.
    first, record = step(time(0), carried)
    shapes = _map(_lasting_shape, carried, first)
    arrays = _map(lambda each: tf.TensorArray(each.dtype, length, clear_after_read=False).write(time(0), each), record)
    _, carried, arrays = tf.while_loop(
        lambda count, *_: count < length,
        body,
        (tf.constant(1), first, arrays),
        shape_invariants=(tf.TensorShape([]), shapes, _map(lambda _: tf.TensorShape(None), arrays)),
        parallel_iterations=1,
    )
    return carried, arrays


def _lasting_shape(start: tf.Tensor, first: tf.Tensor) -> tf.TensorShape:
    """An axis that starts empty may grow with every step."""
    return tf.TensorShape([None if was == 0 else size for was, size in zip(start.shape, first.shape, strict=True)])


def length_of(inputs: Nest) -> tf.Tensor:
    return tf.shape(tf.nest.flatten(inputs)[0])[0]


def at_time(sequences: Nest, t: tf.Tensor) -> Nest:
    return _map(lambda sequence: sequence[t], sequences)


def stacked(arrays: Nest) -> Nest:
    return _map(lambda array: array.stack(), arrays)
