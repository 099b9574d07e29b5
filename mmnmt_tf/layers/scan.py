"""Runs any recurrent step over time, with a backward pass that keeps weight matrices' gradients out of the loop.

Ordinary differentiation adds a weight-sized gradient at every step, from a product of only a batch's rows. Here the
backward loop replays each step from its journal and collects the gradient of each product's result; one large
product over all steps then gives the matrix's gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any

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
    shared = (constants, values)
    wanted = [each.dtype.is_floating and all(each is not other for other in fixed) for each in tf.nest.flatten(shared)]
    products: list[Product] = []

    def journalled(journal: Journal, x: Nest, state: Nest, shared: Nest) -> tuple[Nest, Nest]:
        with keras.StatelessScope(list(zip(weights, shared[1], strict=True))), journal.active():
            return step(x, state, shared[0])

    @kernel
    def forward(x: Nest, state: Nest, shared: Nest) -> Nest:
        journal = Journal()
        state, output = journalled(journal, x, state, shared)
        products[:] = journal.products
        return state, (output, journal.entries, [product.operand for product in products])

    @kernel
    def backward(x: Nest, state: Nest, shared: Nest, replay: Nest, upstream: Nest, totals: Nest) -> Nest:
        journal = Journal(*replay)
        sources = {index: each for index, each in enumerate(tf.nest.flatten(shared)) if wanted[index]}
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch([each for each in tf.nest.flatten((x, state, sources)) if each.dtype.is_floating])
            results = _map(tf.identity, journalled(journal, x, state, shared))
        results_of_products = [journal.entries[product.entry] for product in journal.products]
        d_x, d_state, d_products, d_shared = tape.gradient(
            tf.nest.flatten(results), (x, state, results_of_products, sources), tf.nest.flatten(upstream)
        )
        d_shared = {index: tf.convert_to_tensor(each) for index, each in d_shared.items() if each is not None}
        totals = {index: totals[index] + each for index, each in d_shared.items()} if totals else d_shared
        return (_or_zeros(d_state, state), totals), (_or_zeros(d_x, x), _or_zeros(d_products, results_of_products))

    @tf.custom_gradient
    def run(*flat: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., list[tf.Tensor | None]]]:
        # Detached, or the tape would also prepare the ordinary gradient of the loop.
        xs, first, held = tf.nest.pack_sequence_as((inputs, state, shared), [tf.stop_gradient(each) for each in flat])
        length = _length(xs)

        def advance(t: tf.Tensor, state: Nest) -> tuple[Nest, Nest]:
            following, records = forward(_at(xs, t), state, held)
            return following, (state, *records)

        last, (states, outputs, entries, operands) = _run(advance, first, length)
        results[:] = last, _stack(outputs)

        def gradient(*upstream: tf.Tensor) -> list[tf.Tensor | None]:
            d_last, d_outputs = tf.nest.pack_sequence_as(results, [tf.convert_to_tensor(each) for each in upstream])

            places = [[id(weight) for weight in weights].index(id(product.kernel)) for product in products]
            transposed = [
                tf.transpose(tf.cast(held[1][place], product.operand.dtype))
                for place, product in zip(places, products, strict=True)
            ]

            def arguments(t: tf.Tensor, carried: Nest) -> Nest:
                state, saved = _map(lambda array: array.read(t), (states, entries))
                return _at(xs, t), state, held, (saved, transposed), (carried[0], _at(d_outputs, t)), carried[1]

            # A trace without totals shows which constants and weights gather a gradient inside the loop.
            (_, gathering), _ = backward.get_concrete_function(*arguments(0, (d_last, {}))).structured_outputs
            zeros = {index: tf.zeros_like(tf.nest.flatten(held)[index]) for index in gathering}
            (d_first, totals), (d_xs, d_products) = _run(
                lambda t, carried: backward(*arguments(t, carried)), (d_last, zeros), length, backwards=True
            )
            for place, operand, d_result in zip(places, operands, d_products, strict=True):
                index = len(tf.nest.flatten(constants)) + place
                d_kernel = tf.cast(tf.matmul(operand.concat(), d_result.concat(), transpose_a=True), tf.float32)
                totals[index] = totals[index] + d_kernel if index in totals else d_kernel
            d_moving = [each if each.dtype.is_floating else None for each in tf.nest.flatten((_stack(d_xs), d_first))]
            return d_moving + [totals.get(index) for index in range(len(wanted))]

        return tf.nest.flatten(results), gradient

    results: list[Nest] = []
    flat = run(*tf.nest.flatten((inputs, state, shared)))
    last, outputs = tf.nest.pack_sequence_as(results, flat)
    return last, outputs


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
