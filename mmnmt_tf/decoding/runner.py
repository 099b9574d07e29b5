"""Feeds any number of sentences to a pipeline, in batches of like length."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from tqdm import trange

from mmnmt_tf.data.moses import Moses
from mmnmt_tf.data.pictures import Pictures
from mmnmt_tf.decoding.pipeline import Inputs, Pipeline, padded_ids
from mmnmt_tf.images.store import CHANNELS
from mmnmt_tf.runtime import two_at_a_time

BATCH_SIZE = 64
_FORCED_BATCH_SIZE = 16  # a batch holds every word's probability at every step
INPUTS = Inputs(
    tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None, CHANNELS], tf.float16), tf.TensorSpec([None], tf.bool)
)


class Hypothesis(NamedTuple):
    text: str
    score: float  # mean log-probability of its tokens and the end mark, unless decode.length_penalty is set


class Score(NamedTuple):
    log_probability: float  # of the whole translation
    tokens: int  # the end mark included


class Runner:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        config, scalar = pipeline.config, tf.TensorSpec([], tf.int32)
        self._moses = Moses(config.data.target_language)
        self._translate = tf.function(
            lambda *arguments: pipeline.translate(*arguments)[:2], [INPUTS, scalar, scalar], autograph=False
        )
        self._force = tf.function(self._forced, [INPUTS, INPUTS.lines], autograph=False)

    def batches(self, lines: Sequence[str], pictures: Pictures, size: int) -> Iterator[tuple[np.ndarray, Inputs]]:
        """Each batch with its sentences' places."""
        order = np.lexsort((np.array([line.count(" ") for line in lines]), pictures.rows >= 0))
        for start in trange(0, len(order), size, desc="Translating", unit="batch", delay=2, leave=False, disable=None):
            places = order[start : start + size]
            yield places, Inputs(*map(tf.constant, ([lines[place] for place in places], *pictures.take(places))))

    def translate(
        self, lines: Sequence[str], pictures: Pictures, beam: int, n_best: int = 1, batch_size: int = BATCH_SIZE
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        """Each sentence's place and its best translations, as lines of tokens, in no set order."""

        def run(batch: tuple[np.ndarray, Inputs]) -> tuple[np.ndarray, ...]:
            return batch[0], *(part.numpy() for part in self._translate(batch[1], beam, n_best))

        for places, texts, scores in two_at_a_time(run, self.batches(lines, pictures, batch_size)):
            for place, *found in zip(places, texts, scores, strict=True):
                pairs = zip(*found, strict=True)
                yield int(place), [Hypothesis(text.decode(), float(score)) for text, score in pairs if score > -np.inf]

    def force(
        self, lines: Sequence[str], targets: Sequence[str], pictures: Pictures
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Teacher forcing: each sentence's place, its target's ids, and log-probabilities (len(ids), words)."""
        for places, inputs in self.batches(lines, pictures, _FORCED_BATCH_SIZE):
            results = (part.numpy() for part in self._force(inputs, tf.constant([targets[p] for p in places])))
            for place, ids, length, log_probs in zip(places, *results, strict=True):
                yield int(place), ids[:length], log_probs[:length]

    def score(self, lines: Sequence[str], targets: Sequence[str], pictures: Pictures) -> list[Score]:
        scores = {
            place: Score(float(log_probs[np.arange(len(ids)), ids].sum(dtype=np.float64)), len(ids))
            for place, ids, log_probs in self.force(lines, targets, pictures)
        }
        return [scores[place] for place in range(len(lines))]

    def _forced(self, inputs: Inputs, targets: tf.Tensor) -> tuple[tf.Tensor, ...]:
        ids, lengths = padded_ids(self.pipeline.vocabularies.target, targets)
        return ids, lengths, self.pipeline.ensemble.log_probs(self.pipeline.source(inputs), ids)

    def for_people(self, line: str) -> str:
        return self._moses.detokenize(line.split())

    def for_scoring(self, line: str) -> str:
        """Lower-cased tokens. Case changes where Moses splits, so cased output is tokenised anew."""
        return line if self.pipeline.config.text.lowercase else " ".join(self._moses.tokenize(self.for_people(line)))
