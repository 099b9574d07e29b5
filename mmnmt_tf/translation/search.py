"""Beam search as the lecture notes give it, for a batch of sentences, inside the graph. It knows no model."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

Nest = Any
# (last words, state, memory, places) -> (log-probabilities, next state). The memory has a row for each sentence, and
# all else one for each live hypothesis. Its place is sentence × beam + its place in that sentence's beam.
NextWords = Callable[[tf.Tensor, Nest, Nest, tf.Tensor], tuple[tf.Tensor, Nest]]

_IMPOSSIBLE = float("-inf")
_BLOCK = 64
_SHRINK_AT = 0.75  # dropping finished sentences copies the memory, so wait until it is worth it
_map = tf.nest.map_structure


class Hypotheses(NamedTuple):
    ids: tf.Tensor  # (sentences, beam, time), padded with the end mark
    lengths: tf.Tensor  # (sentences, beam), without the end mark
    scores: tf.Tensor  # (sentences, beam): log-probability / (length + 1) ** length penalty; -inf for an unused place


class _Rules(NamedTuple):
    beam: Any
    prune: Any
    start_id: Any
    end_id: Any


class _Live(NamedTuple):
    """The sentences that are still in the batch."""

    sentences: tf.Tensor  # (sentences,), places in the original batch
    limits: tf.Tensor  # (sentences,)
    wanted: tf.Tensor  # (sentences,), hypotheses yet to finish
    ids: tf.Tensor  # (sentences, beam, time)
    scores: tf.Tensor  # (sentences, beam), raw log-probabilities; -inf for a place that is not live
    state_rows: tf.Tensor  # (sentences, beam): the row of the state that each hypothesis goes on from


def beam_search(
    step: NextWords,
    state: Nest,
    memory: Nest,
    limits: tf.Tensor,
    beam: Any,
    *,
    start_id: Any,
    end_id: Any,
    length_penalty: float = 1.0,
    prune: Any = math.inf,
) -> Hypotheses:
    """The `beam` finished hypotheses of each sentence, best first. A beam of 1 is greedy decoding.

    `state` and `memory` have one row for each sentence. From then on, the state has one for each live hypothesis.
    A finished hypothesis is set aside and takes its place in the beam with it, so a
    sentence ends with exactly `beam` of them, and early poor endings can never push out a better, longer one.
    An axis of the state that starts empty may grow.
    A hypothesis is dropped once its log-probability is more than `prune` below the best of its sentence at that
    step. Only then may fewer than `beam` finish.
    After `limits` words a hypothesis must end, and before its first it may not.
    """
    count = tf.size(limits)
    blank = tf.fill([count, beam, tf.reduce_max(tf.pad(limits, [[0, 1]])) + 1], end_id)
    first_only = tf.tile(tf.one_hot(0, beam, 0.0, _IMPOSSIBLE)[None], [count, 1])
    own_row = tf.tile(tf.range(count)[:, None], [1, beam])
    live = _Live(tf.range(count), limits, tf.fill([count], beam), blank, first_only, own_row)
    finished = Hypotheses(blank, tf.zeros_like(own_row), tf.fill([count, beam], _IMPOSSIBLE))
    start = (tf.constant(0), live, finished, state, memory)
    shapes = _map(_open_shape, start)

    def unfinished(live: _Live) -> tf.Tensor:
        return tf.cast(tf.where(tf.reduce_any(live.scores > _IMPOSSIBLE, axis=1))[:, 0], tf.int32)

    def search_then_shrink(t: tf.Tensor, live: _Live, finished: Hypotheses, state: Nest, memory: Nest) -> Nest:
        enough = tf.cast(_SHRINK_AT * tf.cast(tf.size(live.sentences), tf.float32), tf.int32)
        t, live, finished, state = _while(
            lambda t, live, *_: tf.size(unfinished(live)) > enough,
            lambda *carried: _extend(step, memory, _Rules(beam, prune, start_id, end_id), *carried),
            (t, live, finished, state),
            shapes[:-1],
        )
        kept = unfinished(live)
        return t, take_rows(live, kept), finished, state, take_rows(memory, kept)

    finished = _while(lambda t, live, *_: tf.size(live.sentences) > 0, search_then_shrink, start, shapes)[2]
    divisors = tf.cast(finished.lengths + 1, tf.float32) ** length_penalty
    finished = finished._replace(scores=finished.scores / divisors)
    ranking = tf.math.top_k(finished.scores, beam).indices
    return _map(lambda part: tf.gather(part, ranking, batch_dims=1), finished)


def _extend(
    step: NextWords,
    memory: Nest,
    rules: _Rules,
    t: tf.Tensor,
    live: _Live,
    finished: Hypotheses,
    state: Nest,
) -> Nest:
    """Choose word t of every live hypothesis."""
    count, (beam, prune, start_id, end_id) = tf.size(live.sentences), rules
    flat_scores = tf.reshape(live.scores, [-1])  # (sentences × beam,)
    rows = tf.cast(tf.where(flat_scores > _IMPOSSIBLE)[:, 0], tf.int32)  # (live,)
    previous = tf.where(t > 0, tf.gather(tf.reshape(live.ids[..., t - 1], [-1]), rows), start_id)  # (live,)
    state = take_rows(state, tf.gather(tf.reshape(live.state_rows, [-1]), rows))
    log_probs, state = step(previous, state, memory, rows)  # (live, vocabulary)

    # Each live hypothesis offers its `width` best words.
    must_end = t >= tf.gather(live.limits, rows // beam)  # (live,)
    gains, words = _best_words(log_probs, beam, end_id, may_end=t > 0, must_end=must_end)  # (live, width)
    width = tf.shape(words)[1]
    totals = tf.gather(flat_scores, rows)[:, None] + gains  # (live, width)
    totals = tf.tensor_scatter_nd_update(tf.fill([count * beam, width], _IMPOSSIBLE), rows[:, None], totals)
    words = tf.scatter_nd(rows[:, None], words, [count * beam, width])  # both (sentences × beam, width)

    # Each sentence takes the `beam` best offers.
    scores, chosen = tf.math.top_k(tf.reshape(totals, [count, beam * width]), beam)  # (sentences, beam)
    words = tf.gather(tf.reshape(words, [count, beam * width]), chosen, batch_dims=1)  # (sentences, beam)
    parents = chosen // width  # (sentences, beam): the hypotheses that they extend
    ids = tf.gather(live.ids, parents, batch_dims=1)  # (sentences, beam, time)
    ids = tf.where(tf.range(tf.shape(ids)[2]) == t, tf.where(scores > _IMPOSSIBLE, words, end_id)[..., None], ids)

    # The beam is one place narrower for each hypothesis that has finished.
    taken = (tf.range(beam) < live.wanted[:, None]) & (scores > _IMPOSSIBLE)  # (sentences, beam)
    ended = taken & tf.equal(words, end_id)  # (sentences, beam)
    finished = _set_aside(finished, Hypotheses(ids, tf.fill(tf.shape(words), t), scores), ended, live, beam)
    wanted = live.wanted - tf.reduce_sum(tf.cast(ended, tf.int32), axis=1)  # (sentences,)
    goes_on = taken & ~ended & (scores >= scores[:, :1] - prune)  # (sentences, beam)
    state_rows = tf.gather(tf.reshape(row_of_each_place(rows, count * beam), [count, beam]), parents, batch_dims=1)
    live = live._replace(wanted=wanted, ids=ids, scores=tf.where(goes_on, scores, _IMPOSSIBLE), state_rows=state_rows)
    return t + 1, live, finished, state


def _set_aside(finished: Hypotheses, new: Hypotheses, ended: tf.Tensor, live: _Live, beam: Any) -> Hypotheses:
    """Copy the hypotheses that have `ended` into their sentences' next free places."""
    earlier = (beam - live.wanted)[:, None]  # (sentences, 1)
    places = earlier + tf.cumsum(tf.cast(ended, tf.int32), axis=1, exclusive=True)  # (sentences, beam)
    sources = tf.where(ended)  # (ended, 2): the sentence among the live ones, and the place in its beam
    targets = tf.stack([tf.gather(live.sentences, sources[:, 0]), tf.gather_nd(places, sources)], axis=1)  # (ended, 2)
    return _map(lambda old, part: tf.tensor_scatter_nd_update(old, targets, tf.gather_nd(part, sources)), finished, new)


def _best_words(
    log_probs: tf.Tensor, beam: Any, end_id: Any, may_end: tf.Tensor, must_end: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The only continuations of each row that can enter the beam, with their log-probabilities."""
    width = tf.minimum(beam + 1, tf.shape(log_probs)[1])  # one spare, in case the end mark is barred
    gains, words = _top(log_probs, width)
    gains = tf.where(tf.equal(words, end_id) & ~may_end, _IMPOSSIBLE, gains)
    ending = log_probs[:, end_id, None] + tf.one_hot(0, width, 0.0, _IMPOSSIBLE)
    return tf.where(must_end[:, None], ending, gains), tf.where(must_end[:, None], end_id, words)


def _top(values: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """`top_k` of each row. The best values lie in the blocks with the best maxima, which are much quicker to find."""
    rows, size = tf.shape(values)[0], tf.shape(values)[1]
    padded = tf.pad(values, [[0, 0], [0, -size % _BLOCK]], constant_values=_IMPOSSIBLE)
    blocks = tf.reshape(padded, [rows, -1, _BLOCK])
    best = tf.math.top_k(tf.reduce_max(blocks, axis=2), tf.minimum(count, tf.shape(blocks)[1])).indices
    top, places = tf.math.top_k(tf.reshape(tf.gather(blocks, best, batch_dims=1), [rows, -1]), count)
    # Padding can win only among impossible words, whose ids must still be valid.
    return top, tf.minimum(tf.gather(best, places // _BLOCK, batch_dims=1) * _BLOCK + places % _BLOCK, size - 1)


def take_rows(nest: Nest, rows: tf.Tensor) -> Nest:
    return _map(lambda part: tf.gather(part, rows), nest)


def row_of_each_place(places: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """The inverse of the live hypotheses' `places`: (size,), with row 0 for a place that is not live."""
    return tf.scatter_nd(places[:, None], tf.range(tf.size(places)), [size])


def _open_shape(part: tf.Tensor) -> tf.TensorShape:
    """Its first axis may change in a loop, and so may one that starts empty."""
    return tf.TensorShape([size if axis and size else None for axis, size in enumerate(part.shape)])


def _while(condition: Callable[..., tf.Tensor], body: Callable[..., Nest], start: Nest, shapes: Nest) -> Nest:
    return tf.while_loop(condition, lambda *now: _map(tf.ensure_shape, body(*now), shapes), start, shapes)
