"""Runs any recurrent step over time, with a backward pass that keeps weight matrices' gradients out of the loop.

Ordinary differentiation adds a weight-sized gradient at every step, from a product of only a batch's rows. Here the
backward loop replays each step from its journal and collects the gradient of each product's result; one large
product over all steps then gives the matrix's gradient.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.journal import Journal, Matmul
from mmnmt_tf.fast.loops import Nest, StepFunction, at_time, length_of, run_steps, stacked
from mmnmt_tf.fast.xla import compiled

_map = tf.nest.map_structure


def scan(
    step: StepFunction,
    inputs: Nest,
    state: Nest,
    constants: Nest,
    layer: keras.layers.Layer,
    frozen: Sequence[tf.Tensor] = (),
) -> tuple[Nest, Nest]:
    """`loop` with a quick gradient, for a state of one size.

    `step` may read only its arguments and the weights of `layer`; `frozen` constants get no gradient.
    What `step` gives to any `add_loss` becomes a loss of `layer`, as the mean over the steps.
    """
    weights = layer.weights
    values = [tf.convert_to_tensor(weight.value) for weight in weights]
    fixed = [*frozen, *(value for value, weight in zip(values, weights, strict=True) if not weight.trainable)]
    arguments = inputs, state, _Invariants(values, constants)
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
    last, (outputs, losses) = tf.nest.pack_sequence_as(passes.results, flat)
    for loss in losses:
        layer.add_loss(tf.reduce_mean(loss))
    return last, outputs


class _Invariants(NamedTuple):
    """What every step reads. Flattened, the weights come first, so a weight's place is its place in `weights`."""

    weights: list[tf.Tensor]
    constants: Nest


class _Passes:
    """The forward and the backward loop of one call of `scan`, with what the first leaves for the second."""

    def __init__(self, step: StepFunction, weights: Sequence[keras.Variable], wanted: list[bool]) -> None:
        self.step, self.weights = step, weights
        self.wanted = wanted  # which of the flattened `_Invariants` get a gradient
        self.products: list[Matmul] = []
        # Made now, since the gradient is taken after the caller's choice of XLA has ended.
        self.record, self.replay = compiled(self._record), compiled(self._replay)

    def forward(self, inputs: Nest, state: Nest, invariants: _Invariants) -> None:
        step = self.record
        step.get_concrete_function(at_time(inputs, 0), state, invariants, [])  # this trace lists the products
        self.places = [[id(weight) for weight in self.weights].index(id(product.kernel)) for product in self.products]
        transposed = [
            tf.transpose(tf.cast(invariants.weights[place], product.operand.dtype))
            for place, product in zip(self.places, self.products, strict=True)
        ]

        def advance(t: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
            following, records = step(at_time(inputs, t), state, invariants, transposed)
            return following, (state, *records)

        last, (self.states, outputs, self.entries, self.operands) = run_steps(advance, state, length_of(inputs))
        self.inputs, self.invariants, self.results = inputs, invariants, (last, stacked(outputs))

    def backward(self, *upstream: tf.Tensor) -> list[tf.Tensor | None]:
        """The gradient of each flattened argument of `forward`."""
        d_last, d_outputs = tf.nest.pack_sequence_as(self.results, [tf.convert_to_tensor(each) for each in upstream])
        step, invariants = self.replay, self.invariants

        def arguments(t: tf.Tensor, d_state: Nest, totals: Nest) -> Nest:
            state, entries = _map(lambda array: array.read(t), (self.states, self.entries))
            return at_time(self.inputs, t), state, invariants, entries, (d_state, at_time(d_outputs, t)), totals

        # A trace without totals shows which constants and weights gather a gradient inside the loop.
        (_, gathering), _ = step.get_concrete_function(*arguments(0, d_last, {})).structured_outputs
        zeros = {place: tf.zeros_like(tf.nest.flatten(invariants)[place]) for place in gathering}
        (d_first, totals), (d_inputs, d_products) = run_steps(
            lambda t, carried: step(*arguments(t, *carried)), (d_last, zeros), length_of(self.inputs), backwards=True
        )
        for place, operand, d_result in zip(self.places, self.operands, d_products, strict=True):
            d_kernel = tf.cast(tf.matmul(operand.concat(), d_result.concat(), transpose_a=True), tf.float32)
            totals[place] = totals[place] + d_kernel if place in totals else d_kernel
        return [*tf.nest.flatten((stacked(d_inputs), d_first)), *map(totals.get, range(len(self.wanted)))]

    def _step(self, journal: Journal, x: Nest, state: Nest, invariants: _Invariants) -> tuple[Nest, Nest]:
        values = list(zip(self.weights, invariants.weights, strict=True))
        with keras.StatelessScope(values, collect_losses=True) as scope, journal.active():
            state, output = self.step(x, state, invariants.constants)
        return state, (output, tuple(tf.reduce_sum(tf.cast(loss, tf.float32)) for loss in scope.losses))

    def _record(self, x: Nest, state: Nest, invariants: _Invariants, transposed: list[tf.Tensor]) -> Nest:
        journal = Journal(transposed=transposed)
        state, output = self._step(journal, x, state, invariants)
        self.products = journal.products
        return state, (output, journal.entries, [product.operand for product in journal.products])

    def _replay(
        self, x: Nest, state: Nest, invariants: _Invariants, entries: Nest, upstream: Nest, totals: Nest
    ) -> Nest:
        sources = {place: each for place, each in enumerate(tf.nest.flatten(invariants)) if self.wanted[place]}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch((x, state, sources))
            journal = Journal(replayed=entries, tape=tape)
            # Copies, since a step may return one tensor twice.
            results = _map(tf.identity, self._step(journal, x, state, invariants))
        products = [journal.entries[product.entry] for product in journal.products]
        d_x, d_state, d_products, d_invariants = tape.gradient(
            tf.nest.flatten(results), (x, state, products, sources), tf.nest.flatten(upstream)
        )
        d_invariants = {place: tf.convert_to_tensor(each) for place, each in d_invariants.items() if each is not None}
        totals = {place: totals[place] + each for place, each in d_invariants.items()} if totals else d_invariants
        return (_or_zeros(d_state, state), totals), (_or_zeros(d_x, x), _or_zeros(d_products, products))


def _or_zeros(gradients: Nest, sources: Nest) -> Nest:
    return _map(lambda each, source: tf.zeros_like(source) if each is None else each, gradients, sources)
