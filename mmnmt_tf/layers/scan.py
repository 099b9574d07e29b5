"""Runs any recurrent step over time, with a backward pass that keeps weight matrices' gradients out of the loop.

Ordinary differentiation adds a weight-sized gradient at every step, from a product of only a batch's rows. Here the
backward loop replays each step from its journal and collects the gradient of each product's result; one large
product over all steps then gives the matrix's gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.layers.journal import Journal, Product
from mmnmt_tf.layers.kernels import kernel

Nest = Any  # tensors in tuples
Step = Callable[[Nest, Nest, Nest], tuple[Nest, Nest]]  # (input, state, constants) -> (state, output)
_map = tf.nest.map_structure


def loop(step: Step, inputs: Nest, state: Nest, constants: Nest = ()) -> tuple[Nest, Nest]:
    """The last state and the outputs, for inputs and outputs of shape (time, batch, ...)."""
    function = tf.function(step, autograph=False)
    state, outputs = _run(lambda t, state: function(_at(inputs, t), state, constants), state, _length(inputs))
    return state, _stack(outputs)


def scan(
    step: Step,
    inputs: Nest,
    state: Nest,
    constants: Nest,
    weights: Sequence[keras.Variable],
    frozen: Sequence[tf.Tensor] = (),
) -> tuple[Nest, Nest]:
    """`loop` for training. `step` may read only its arguments and `weights`; `frozen` constants get no gradient."""
    values = [tf.convert_to_tensor(weight.value) for weight in weights]
    fixed = [*frozen, *(value for value, weight in zip(values, weights, strict=True) if not weight.trainable)]
    arguments = inputs, state, _Shared(values, constants)
    wanted = [
        each.dtype.is_floating and all(each is not other for other in fixed) for each in tf.nest.flatten(arguments[2])
    ]
    passes = _Passes(step, weights, wanted)

    @tf.custom_gradient
    def run(*flat: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., list[tf.Tensor | None]]]:
        # Detached, or the tape would also prepare the ordinary gradient of the loop.
        passes.forward(*tf.nest.pack_sequence_as(arguments, [tf.stop_gradient(each) for each in flat]))
        return tf.nest.flatten(passes.results), passes.backward

    flat = run(*tf.nest.flatten(arguments))
    return tf.nest.pack_sequence_as(passes.results, flat)


class _Shared(NamedTuple):
    """What every step reads. Flattened, the weights come first, so a weight's place is its place in `weights`."""

    weights: list[tf.Tensor]
    constants: Nest


class _Passes:
    """The forward and the backward loop of one call of `scan`, with what the first leaves for the second."""

    def __init__(self, step: Step, weights: Sequence[keras.Variable], wanted: list[bool]) -> None:
        self.step, self.weights = step, weights
        self.wanted = wanted  # which of the flattened `_Shared` get a gradient
        self.products: list[Product] = []
        # Made now, since the gradient is taken after the caller's choice of XLA has ended.
        self.record, self.replay = kernel(self._record), kernel(self._replay)

    def forward(self, inputs: Nest, state: Nest, shared: _Shared) -> None:
        step = self.record
        step.get_concrete_function(_at(inputs, 0), state, shared, [])  # this trace lists the products
        self.places = [[id(weight) for weight in self.weights].index(id(product.kernel)) for product in self.products]
        transposed = [
            tf.transpose(tf.cast(shared.weights[place], product.operand.dtype))
            for place, product in zip(self.places, self.products, strict=True)
        ]

        def advance(t: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
            following, records = step(_at(inputs, t), state, shared, transposed)
            return following, (state, *records)

        last, (self.states, outputs, self.entries, self.operands) = _run(advance, state, _length(inputs))
        self.inputs, self.shared, self.results = inputs, shared, (last, _stack(outputs))

    def backward(self, *upstream: tf.Tensor) -> list[tf.Tensor | None]:
        """The gradient of each flattened argument of `forward`."""
        d_last, d_outputs = tf.nest.pack_sequence_as(self.results, [tf.convert_to_tensor(each) for each in upstream])
        step, shared = self.replay, self.shared

        def arguments(t: tf.Tensor, d_state: Nest, totals: Nest) -> Nest:
            state, entries = _map(lambda array: array.read(t), (self.states, self.entries))
            return _at(self.inputs, t), state, shared, entries, (d_state, _at(d_outputs, t)), totals

        # A trace without totals shows which constants and weights gather a gradient inside the loop.
        (_, gathering), _ = step.get_concrete_function(*arguments(0, d_last, {})).structured_outputs
        zeros = {place: tf.zeros_like(tf.nest.flatten(shared)[place]) for place in gathering}
        (d_first, totals), (d_inputs, d_products) = _run(
            lambda t, carried: step(*arguments(t, *carried)), (d_last, zeros), _length(self.inputs), backwards=True
        )
        for place, operand, d_result in zip(self.places, self.operands, d_products, strict=True):
            d_kernel = tf.cast(tf.matmul(operand.concat(), d_result.concat(), transpose_a=True), tf.float32)
            totals[place] = totals[place] + d_kernel if place in totals else d_kernel
        return [*tf.nest.flatten((_stack(d_inputs), d_first)), *map(totals.get, range(len(self.wanted)))]

    def _step(self, journal: Journal, x: Nest, state: Nest, shared: _Shared) -> tuple[Nest, Nest]:
        with keras.StatelessScope(list(zip(self.weights, shared.weights, strict=True))), journal.active():
            return self.step(x, state, shared.constants)

    def _record(self, x: Nest, state: Nest, shared: _Shared, transposed: list[tf.Tensor]) -> Nest:
        journal = Journal(transposed=transposed)
        state, output = self._step(journal, x, state, shared)
        self.products = journal.products
        return state, (output, journal.entries, [product.operand for product in journal.products])

    def _replay(self, x: Nest, state: Nest, shared: _Shared, entries: Nest, upstream: Nest, totals: Nest) -> Nest:
        journal = Journal(replayed=entries)
        sources = {place: each for place, each in enumerate(tf.nest.flatten(shared)) if self.wanted[place]}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch((x, state, sources))
            # Copies, since a step may return one tensor twice.
            results = _map(tf.identity, self._step(journal, x, state, shared))
        products = [journal.entries[product.entry] for product in journal.products]
        d_x, d_state, d_products, d_shared = tape.gradient(
            tf.nest.flatten(results), (x, state, products, sources), tf.nest.flatten(upstream)
        )
        d_shared = {place: tf.convert_to_tensor(each) for place, each in d_shared.items() if each is not None}
        totals = {place: totals[place] + each for place, each in d_shared.items()} if totals else d_shared
        return (_or_zeros(d_state, state), totals), (_or_zeros(d_x, x), _or_zeros(d_products, products))


def _run(
    step: Callable[[tf.Tensor, Nest], tuple[Nest, Nest]], carried: Nest, length: tf.Tensor, backwards: bool = False
) -> tuple[Nest, Nest]:
    """Call `step(t, carried) -> (carried, record)` for each t, and gather the records in arrays."""

    def time(count: Any) -> tf.Tensor:
        return length - 1 - count if backwards else tf.convert_to_tensor(count)

    def body(count: tf.Tensor, carried: Nest, arrays: Nest) -> Nest:
        following, record = step(time(count), carried)
        following = _map(lambda new, old: tf.ensure_shape(new, old.shape), following, carried)
        return count + 1, following, _map(lambda array, each: array.write(time(count), each), arrays, record)

    # The first step runs outside the loop, to show what a step returns.
    carried, record = step(time(0), carried)
    arrays = _map(lambda each: tf.TensorArray(each.dtype, length, clear_after_read=False).write(time(0), each), record)
    _, carried, arrays = tf.while_loop(
        lambda count, *_: count < length, body, (tf.constant(1), carried, arrays), parallel_iterations=1
    )
    return carried, arrays


def _length(inputs: Nest) -> tf.Tensor:
    return tf.shape(tf.nest.flatten(inputs)[0])[0]


def _at(sequences: Nest, t: tf.Tensor) -> Nest:
    return _map(lambda sequence: sequence[t], sequences)


def _stack(arrays: Nest) -> Nest:
    return _map(lambda array: array.stack(), arrays)


def _or_zeros(gradients: Nest, sources: Nest) -> Nest:
    return _map(lambda each, source: tf.zeros_like(source) if each is None else each, gradients, sources)
