"""One model or several behind one interface. An ensemble averages its members' probabilities."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from mmnmt_tf.decoding.search import Hypotheses, Nest, beam_search
from mmnmt_tf.layers.scan import loop
from mmnmt_tf.model.inputs import Source
from mmnmt_tf.model.seq2seq import Seq2Seq


class Ensemble:
    def __init__(self, models: Sequence[Seq2Seq]) -> None:
        self.models = models

    def search(
        self,
        source: Source,
        limits: tf.Tensor,
        beam: Any,
        allowed: tf.Tensor | None = None,
        shortest: Any = 1,
        length_penalty: float = 1.0,
    ) -> Hypotheses:
        """`allowed` (batch, words) is each sentence's shortlist."""
        states, memories = self._start(source)
        rows: list[Any] = [None] * len(self.models)
        penalties = ()
        if allowed is not None:
            # The batch computes the union of its shortlists; each sentence is then held to its own.
            words = tf.cast(tf.where(tf.reduce_any(allowed, axis=0))[:, 0], tf.int32)
            rows = [model.predictor.rows(words) for model in self.models]
            penalties = tf.where(tf.gather(allowed, words, axis=1), 0.0, float("-inf"))

        def step(previous: tf.Tensor, states: Nest, constants: Nest, live: tf.Tensor) -> tuple[tf.Tensor, Nest]:
            memories, penalties = constants
            outputs, states, _ = self._step(
                previous if allowed is None else tf.gather(words, previous), states, memories
            )
            log_probs = []
            for model, output, shortlist in zip(self.models, outputs, rows, strict=True):
                if shortlist is None:
                    log_probs.append(model.predictor.log_probs(tf.gather(output, live)))
                else:
                    logits = model.predictor.logits(tf.gather(output, live), shortlist)
                    log_probs.append(tf.nn.log_softmax(logits + tf.gather(penalties, live // beam)))
            return _mixed(log_probs), states

        found = beam_search(step, states, (memories, penalties), limits, beam, shortest, length_penalty)
        return found if allowed is None else found._replace(ids=tf.gather(words, found.ids))

    def log_probs(self, source: Source, target: tf.Tensor) -> tf.Tensor:
        """Teacher forcing on target (batch, time): (batch, time, words)."""
        return _mixed([model((source, target)) for model in self.models])

    def attention(self, source: Source, targets: tf.Tensor) -> dict[str, tf.Tensor]:
        """Where the members looked, on average, as they wrote targets (batch, n, time).

        "words" and "image" are (batch, n, time, positions); "pre_attention" is (batch, positions).
        """
        states, memories = self._start(source)
        states = tf.nest.map_structure(lambda part: tf.repeat(part, tf.shape(targets)[1], axis=0), states)
        previous = tf.pad(tf.reshape(targets, [-1, tf.shape(targets)[2]]), [[0, 0], [1, 0]])[:, :-1]
        _, weights = loop(lambda *now: self._step(*now)[1:], tf.transpose(previous), states, memories)
        by_name = {
            "words": [tf.transpose(each[0], [1, 2, 0, 3]) for each in weights],
            "image": [tf.transpose(each[1], [1, 2, 0, 3]) for each in weights if len(each) > 1],
            "pre_attention": [
                memory[1].gain / tf.reduce_sum(memory[1].gain, axis=1, keepdims=True)
                for model, memory in zip(self.models, memories, strict=True)
                if model.pre_attention is not None
            ],
        }
        return {name: tf.add_n(parts) / len(parts) for name, parts in by_name.items() if parts}

    def _start(self, source: Source) -> tuple[Nest, Nest]:
        encoded = [model.encode(source) for model in self.models]
        states = tuple(model.initial_state(each) for model, each in zip(self.models, encoded, strict=True))
        return states, tuple(each.memory for each in encoded)

    def _step(self, previous: tf.Tensor, states: Nest, memories: Nest) -> tuple[Nest, ...]:
        """Each member's output, next state and attention weights."""
        results = [model.step(previous, *rest) for model, *rest in zip(self.models, states, memories, strict=True)]
        return tuple(zip(*results, strict=True))


def _mixed(log_probs: list[tf.Tensor]) -> tf.Tensor:
    if len(log_probs) == 1:
        return log_probs[0]
    return tf.reduce_logsumexp(tf.stack(log_probs), axis=0) - math.log(len(log_probs))
