"""A pair with what the model is to predict at each of its pieces, and the training step for such pairs."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.layers.dropout import RandomKey
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.training.feed import batch_spec
from mmnmt_tf.training.step import TrainStep

CHOICES = 8  # pieces whose probabilities are kept for each place. All others count as one more.
_REPLAY_WEIGHT = 5.0  # against a row's. Replay is the smaller part of a batch, and stands for far more text.
_AT_ONCE = 16  # pairs that the model scores together


class Lesson(NamedTuple):
    source: Sequence[int]  # with its end mark, like the target
    target: Sequence[int]
    choices: np.ndarray  # (len(target), CHOICES): ids
    probabilities: np.ndarray  # of those
    weight: float

    def size(self) -> int:
        return len(self.source) + len(self.target)


class Lessons(NamedTuple):
    """A batch. Padding has the weight 0."""

    source: Source
    target: tf.Tensor  # (batch, time)
    choices: tf.Tensor  # (batch, time, CHOICES)
    probabilities: tf.Tensor
    weights: tf.Tensor  # (batch, time)
    sentences: tf.Tensor
    key: RandomKey


_USUAL = batch_spec(feature_size=1)
_SPEC = Lessons(
    _USUAL.source,
    _USUAL.target,
    tf.TensorSpec([None, None, CHOICES], tf.int32),
    tf.TensorSpec([None, None, CHOICES]),
    tf.TensorSpec([None, None]),
    _USUAL.sentences,
    _USUAL.key,
)


def by_heart(source: Sequence[int], target: Sequence[int]) -> Lesson:
    """The target's own pieces get all the probability."""
    choices, probabilities = np.zeros((len(target), CHOICES), np.int32), np.zeros((len(target), CHOICES), np.float32)
    choices[:, 0], probabilities[:, 0] = target, 1
    return Lesson(source, target, choices, probabilities, 1.0)


def predictions(model: Seq2Seq, lessons: Sequence[Lesson]) -> dict[str, np.ndarray]:
    """The model's likeliest `choices` and their `probabilities`, at all places of all targets."""

    @tf.function(input_signature=[_SPEC], autograph=False)
    def likeliest(batch: Lessons) -> tuple[tf.Tensor, tf.Tensor]:
        log_probs, choices = tf.math.top_k(model.log_probs(batch.source, batch.target), CHOICES)
        return tf.boolean_mask(choices, batch.weights > 0), tf.boolean_mask(tf.exp(log_probs), batch.weights > 0)

    found = [(np.zeros((0, CHOICES), np.int32), np.zeros((0, CHOICES), np.float32))]
    found += [likeliest(batch_of(lessons[start : start + _AT_ONCE])) for start in range(0, len(lessons), _AT_ONCE)]
    return dict(zip(("choices", "probabilities"), map(np.concatenate, zip(*found, strict=True)), strict=True))


def as_predicted(lessons: Sequence[Lesson], choices: np.ndarray, probabilities: np.ndarray) -> list[Lesson]:
    """A model's own probabilities hold it where it is (Hinton et al., 2015), and pull only once it starts to change.

    Learning its own translations by heart would change it too, by making it sure of every slip.
    """
    ends = np.cumsum([len(lesson.target) for lesson in lessons], dtype=int)
    parts = zip(lessons, np.split(choices, ends), np.split(probabilities, ends), strict=False)
    return [Lesson(lesson.source, lesson.target, ids, shares, _REPLAY_WEIGHT) for lesson, ids, shares in parts]


def batch_of(lessons: Sequence[Lesson], seed: int = 0, step: int = 0) -> Lessons:
    def padded(rows: Sequence[Sequence[int] | np.ndarray], dtype: type) -> np.ndarray:
        array: np.ndarray = np.zeros((len(rows), max(map(len, rows)), *np.shape(rows[0])[1:]), dtype)
        for place, row in enumerate(rows):
            array[place, : len(row)] = row
        return array

    source, target, choices, probabilities, _ = zip(*lessons, strict=True)
    lengths, no_photo = np.array(list(map(len, source)), np.int32), np.zeros(len(lessons), bool)
    return Lessons(
        Source(padded(source, np.int32), lengths, np.zeros((len(lessons), 1, 1), np.float16), no_photo),
        padded(target, np.int32),
        padded(choices, np.int32),
        padded(probabilities, np.float32),
        padded([np.full(len(lesson.target), lesson.weight) for lesson in lessons], np.float32),
        sentences=len(lessons),
        key=RandomKey(np.array([seed, step], np.int32), 0),
    )


def data_set(steps: Iterable[Sequence[Lesson]], seed: int, first: int) -> tf.data.Dataset:
    batches = (batch_of(lessons, seed, number) for number, lessons in enumerate(steps) if number >= first)
    return tf.data.Dataset.from_generator(lambda: batches, output_signature=_SPEC)


def divergences(log_probs: tf.Tensor, choices: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Kullback and Leibler's, at each place. For a piece that is learnt by heart, it is the cross-entropy."""
    found = tf.gather(log_probs, choices, batch_dims=2)
    wanted_rest = tf.maximum(1 - tf.reduce_sum(wanted, axis=2), 0)
    found_rest = tf.maximum(1 - tf.reduce_sum(tf.exp(found), axis=2), 1e-6)
    of_choices = tf.reduce_sum(tf.math.xlogy(wanted, wanted) - wanted * found, axis=2)
    return of_choices + tf.math.xlogy(wanted_rest, wanted_rest) - wanted_rest * tf.math.log(found_rest)


class LessonStep(TrainStep):
    def token_losses(self, batch: Lessons) -> tf.Tensor:  # type: ignore[override]
        log_probs = self.model.log_probs(batch.source, batch.target, training=True)
        losses = batch.weights * divergences(log_probs, batch.choices, batch.probabilities)
        return tf.boolean_mask(losses, batch.weights > 0)
