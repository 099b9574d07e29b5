"""One model or several as one. An ensemble averages its members' probabilities."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from mmnmt_tf.fast.loops import Nest, loop
from mmnmt_tf.model.interfaces import AttentionMaps, LivePlaces, Source
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.translation.search import Hypotheses, beam_search, row_of_each_place, take_rows


def search(
    models: Sequence[Seq2Seq],
    source: Source,
    *,
    limits: tf.Tensor,
    beam: Any,
    allowed: tf.Tensor | None = None,
    length_penalty: float = 1.0,
    guidance: float = 1.0,
    prune: Any = math.inf,
) -> Hypotheses:
    """`allowed` (batch, words) is each sentence's shortlist. Under `guidance`, each model also runs without photos."""
    sources = [source] * len(models)
    if guidance != 1:
        blind = source._replace(features=source.features[:, :1] * 0, has_photo=tf.zeros_like(source.has_photo))
        models, sources = [*models, *models], sources + [blind] * len(models)
    states, memories, _ = zip(*(model.encode(its) for model, its in zip(models, sources, strict=True)), strict=True)
    shortlists: list[Any] = [None] * len(models)
    penalties, start_id, end_id = (), models[0].start_id, models[0].end_id
    if allowed is not None:
        # The batch computes the union of its shortlists; each sentence is then held to its own.
        words = tf.cast(tf.where(tf.reduce_any(allowed, axis=0))[:, 0], tf.int32)
        shortlists = [model.predictor.rows(words) for model in models]
        penalties = tf.where(tf.gather(allowed, words, axis=1), 0.0, float("-inf"))  # (batch, listed words)
        start_id, end_id = (tf.searchsorted(words, [each])[0] for each in (start_id, end_id))

    def next_words(previous: tf.Tensor, states: Nest, constants: Nest, places: tf.Tensor) -> tuple[tf.Tensor, Nest]:
        memories, penalties = constants
        if allowed is not None:
            previous = tf.gather(words, previous)
        each, next_states = [], []
        for model, state, memory, shortlist in zip(models, states, memories, shortlists, strict=True):
            output, state = _step_live(model, previous, state, memory, places=places, beam=beam)
            next_states.append(state)
            if shortlist is None:
                each.append(model.predictor.log_probs(output))
            else:
                logits = model.predictor.logits(output, shortlist)
                each.append(tf.nn.log_softmax(logits + tf.gather(penalties, places // beam)))
        return _mean_probability(each) if guidance == 1 else _guided(each, guidance), tuple(next_states)

    found = beam_search(
        next_words,
        states,
        (memories, penalties),
        limits,
        beam,
        start_id=start_id,
        end_id=end_id,
        length_penalty=length_penalty,
        prune=prune,
    )
    return found if allowed is None else found._replace(ids=tf.gather(words, found.ids))


def log_probs(models: Sequence[Seq2Seq], source: Source, target: tf.Tensor) -> tf.Tensor:
    """Teacher forcing on target (batch, time): (batch, time, words)."""
    return _mean_probability([model.log_probs(source, target) for model in models])


def attention(models: Sequence[Seq2Seq], source: Source, targets: tf.Tensor) -> AttentionMaps:
    """Where the members looked, on average, as they wrote targets (batch, n, time).

    "words" and "image" are (batch, n, time, positions); "pre_attention" is (batch, positions).
    """
    states, memories, of_sentences = zip(*(model.encode(source) for model in models), strict=True)
    states = tf.nest.map_structure(lambda part: tf.repeat(part, tf.shape(targets)[1], axis=0), states)
    previous = models[0].previous_words(tf.reshape(targets, [-1, tf.shape(targets)[2]]))  # (batch × n, time)
    _, of_steps = loop(lambda *now: _step(models, *now)[1:], tf.transpose(previous), states, memories)
    of_steps = tf.nest.map_structure(lambda by_time: tf.transpose(by_time, [1, 2, 0, 3]), of_steps)
    by_name: dict[str, list[tf.Tensor]] = {}
    for maps in map(operator.or_, of_steps, of_sentences, strict=True):
        if "words_to_image" in maps:  # a gated model sees the photo through the words that it attends to
            maps["image"] = tf.einsum("bnts,bsp->bntp", maps["words"], maps.pop("words_to_image"))
        for name, weights in maps.items():
            by_name.setdefault(name, []).append(weights)
    return {name: tf.add_n(parts) / len(parts) for name, parts in by_name.items()}


def _step(models: Sequence[Seq2Seq], previous: tf.Tensor, states: Nest, memories: Nest) -> tuple[Nest, ...]:
    """Each member's output, next state and attention."""
    results = [model.step(previous, *rest) for model, *rest in zip(models, states, memories, strict=True)]
    return tuple(zip(*results, strict=True))


def _step_live(
    model: Seq2Seq, previous: tf.Tensor, state: Nest, memory: Nest, *, places: tf.Tensor, beam: Any
) -> tuple[tf.Tensor, Nest]:
    """The output and the next state of each live hypothesis."""
    sentences = tf.shape(tf.nest.flatten(memory)[0])[0]
    rows = row_of_each_place(places, sentences * beam)
    if model.visual is None or not model.visual.passes_image:
        live = LivePlaces(places, tf.reshape(rows, [sentences, beam]))
        return model.decoder.step_live(model.target_embedding(previous), state, memory, live)
    # An image is too large to copy at every step, so the hypotheses share it and all places are stepped.
    previous, state = take_rows((previous, state), rows)
    return take_rows(model.step(previous, state, memory)[:2], places)


def _guided(each: list[tf.Tensor], guidance: float) -> tf.Tensor:
    """text + γ × (with photo − text), as in ZeroMMT (Futeral et al., 2025)."""
    with_photo, text = _mean_probability(each[: len(each) // 2]), _mean_probability(each[len(each) // 2 :])
    return tf.nn.log_softmax(tf.where(tf.math.is_finite(text), text + guidance * (with_photo - text), text))


def _mean_probability(each: list[tf.Tensor]) -> tf.Tensor:
    """Of log-probabilities, as a log-probability."""
    if len(each) == 1:
        return each[0]
    return tf.reduce_logsumexp(tf.stack(each), axis=0) - math.log(len(each))
