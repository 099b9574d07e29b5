"""Groups sentences of like length into batches that fit in memory, for Python and inside a graph alike."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.fast.loops import Nest
from mmnmt_tf.runs.loading import LoadedRun

BATCH_SIZE = 192  # few batches mean few shapes, for each of which oneDNN compiles its kernels
_BUDGET = 500e6  # bytes for one batch, of which two run at a time
_FLOAT = 4
_map = tf.nest.map_structure


class Plan(NamedTuple):
    batches: list[np.ndarray]  # each holds its sentences' places
    two_fit: bool  # whether two batches may run at once


def plan_batches(
    runs: Sequence[LoadedRun], lengths: np.ndarray, has_photo: np.ndarray, *, hypotheses: int | np.ndarray, size: int
) -> Plan:
    """At most `size` sentences each."""
    costs = working_bytes(runs, lengths, has_photo, hypotheses)
    order, ends = (part.numpy() for part in _plan(costs, tf.ones_like(costs), min(size, len(lengths))))
    return Plan(np.split(order, ends)[:-1], two_fit=bool(np.all(fits(costs))))


def in_batches(function: Callable[[tf.Tensor], Nest], costs: tf.Tensor, counts: tf.Tensor) -> Nest:
    """What `function(places)` gives for all places, computed one batch at a time. There must be at least one place.

    Each has `counts` sentences, of which the most costly needs `costs` bytes. Each of the function's tensors has a row
    for each place, and is padded with zeros or "" to the largest of any batch.
    """
    order, ends = _plan(costs, counts, tf.size(costs))
    batches = tf.RaggedTensor.from_row_limits(order, ends, validate=False)
    if tf.executing_eagerly():
        results = reduce(partial(_map, stacked), map(function, batches))
    else:
        results = _loop_in_graph(function, batches)
    return _map(lambda part: tf.gather(part, tf.math.invert_permutation(order)), results)


def fits(costs: tf.Tensor) -> tf.Tensor:
    """A sentence that does not fit is a batch of its own, and should be the only one running."""
    return costs <= _BUDGET


def working_bytes(runs: Sequence[LoadedRun], lengths: Any, has_photo: Any, hypotheses: Any) -> tf.Tensor:
    """An estimate for each sentence. `hypotheses` is the number of rows that it has at the output layer."""
    numbers = [tf.cast(each, tf.float32) for each in (lengths, has_photo, hypotheses)]
    passes = 1 if runs[0].config.decode.guidance == 1 else 2  # guidance also runs each model without its photo
    return _FLOAT * passes * sum(_floats(run, *numbers) for run in runs)


def _floats(run: LoadedRun, lengths: tf.Tensor, has_photo: tf.Tensor, hypotheses: tf.Tensor) -> tf.Tensor:
    """Each factor counts the copies that are alive together."""
    model = run.config.model
    positions, width = (run.spec.positions * has_photo, run.spec.width) if run.spec else (0, 0)
    pooled = 0 if model.pre_attention == "none" else max(model.pre_attention_size, 2 * model.hidden_size)
    for_sentence = 24 * lengths * model.hidden_size + positions * (4 * width + 5 * pooled)
    attention = 2 * (lengths + positions) * model.hidden_size
    state = (24 + 3 * lengths) * model.hidden_size + 8 * model.fusion_size  # with its copy of the words' memory
    if model.architecture == "transformer":
        keys_and_values = 2 * model.decoder_layers * model.hidden_size  # of one position
        # The longest translation's. They are copied as the beam is reordered, but a pruned beam is seldom full.
        state += (1.25 if run.config.decode.prune else 2) * (2 * lengths + 10) * keys_and_values
        # The words' are copied as sentences end.
        for_sentence += lengths * (2 * keys_and_values + 6 * model.heads * lengths)
    search = 4 * len(run.vocabularies.target.labels) + 6 * hypotheses + 16 * lengths
    return for_sentence + hypotheses * (attention + state + search)


def _plan(costs: tf.Tensor, counts: tf.Tensor, size: int | tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The places from the cheapest to the most costly, and where among them each batch ends."""
    order = tf.argsort(costs, stable=True)
    costs, counts = tf.gather(costs, order), tf.gather(tf.cast(counts, tf.float32), order)

    def add_batch(ends: tf.Tensor) -> list[tf.Tensor]:
        ahead = slice(ends[-1], ends[-1] + size)
        padded = tf.cumsum(counts[ahead]) * costs[ahead]  # of a batch that ends there: all cost as much as its last
        taken = tf.maximum(tf.math.count_nonzero(fits(padded), dtype=tf.int32), 1)
        return [tf.concat([ends, ends[-1:] + taken], axis=0)]

    (ends,) = tf.while_loop(
        lambda ends: ends[-1] < tf.size(order), add_batch, [tf.constant([0])], [tf.TensorShape([None])]
    )
    return order, ends[1:]


def _loop_in_graph(function: Callable[[tf.Tensor], Nest], batches: tf.RaggedTensor) -> Nest:
    # Tracing shows what it returns. To run the first batch for that would put the model into the graph twice.
    traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec([None], tf.int32))
    outputs = traced.structured_outputs
    no_rows = _map(lambda part: tf.zeros([0, *(size or 0 for size in part.shape[1:])], part.dtype), outputs)
    shapes = _map(lambda part: tf.TensorShape([None, *part.shape[1:]]), outputs)

    def add_batch(number: tf.Tensor, results: Nest) -> tuple[tf.Tensor, Nest]:
        return number + 1, _map(tf.ensure_shape, _map(stacked, results, traced(batches[number])), shapes)

    return tf.while_loop(
        lambda number, _: number < batches.nrows(tf.int32),
        add_batch,
        (0, no_rows),
        (tf.TensorShape([]), shapes),
        parallel_iterations=1,  # or several batches would be in memory at once
    )[1]


def stacked(upper: tf.Tensor, lower: tf.Tensor) -> tf.Tensor:
    """The rows of both, padded with zeros or "" to one shape."""
    largest, parts = tf.maximum(tf.shape(upper), tf.shape(lower)), []
    for part in (upper, lower):
        missing = tf.concat([[0], (largest - tf.shape(part))[1:]], axis=0)
        parts.append(tf.pad(part, tf.stack([0 * missing, missing], axis=1), constant_values=tf.zeros([], part.dtype)))
    return tf.concat(parts, axis=0)
