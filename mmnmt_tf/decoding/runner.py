"""Feeds any number of sentences to a pipeline, in batches of like length."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.data.moses import Moses
from mmnmt_tf.data.pictures import Pictures
from mmnmt_tf.decoding.pipeline import Inputs, Pipeline
from mmnmt_tf.images.store import CHANNELS

BATCH_SIZE = 64
INPUTS = Inputs(
    tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None, CHANNELS], tf.float16), tf.TensorSpec([None], tf.bool)
)


class Hypothesis(NamedTuple):
    text: str
    score: float  # mean log-probability of its tokens and the end mark


class Runner:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        config, scalar = pipeline.config, tf.TensorSpec([], tf.int32)
        self._moses = Moses(config.data.target_language)
        self._translate = tf.function(
            lambda *arguments: pipeline.translate(*arguments)[:2], [INPUTS, scalar, scalar], autograph=False
        )

    def batches(self, lines: Sequence[str], pictures: Pictures, size: int) -> Iterator[tuple[np.ndarray, Inputs]]:
        """Each batch with its sentences' places."""
        order = np.lexsort(([line.count(" ") for line in lines], pictures.rows >= 0))
        for start in range(0, len(order), size):
            places = order[start : start + size]
            yield places, Inputs(tf.constant([lines[place] for place in places]), *pictures.take(places))

    def translate(
        self, lines: Sequence[str], pictures: Pictures, beam: int, n_best: int = 1, batch_size: int = BATCH_SIZE
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        """Each sentence's place and its best translations, as lines of tokens, in no set order."""
        for places, inputs in self.batches(lines, pictures, batch_size):
            texts, scores = (part.numpy() for part in self._translate(inputs, beam, n_best))
            for place, *found in zip(places, texts, scores, strict=True):
                pairs = zip(*found, strict=True)
                yield int(place), [Hypothesis(text.decode(), float(score)) for text, score in pairs if score > -np.inf]

    def for_people(self, line: str) -> str:
        return self._moses.detokenize(line.split())

    def for_scoring(self, line: str) -> str:
        """Lower-cased tokens. Case changes where Moses splits, so cased output is tokenised anew."""
        return line if self.pipeline.config.text.lowercase else " ".join(self._moses.tokenize(self.for_people(line)))
