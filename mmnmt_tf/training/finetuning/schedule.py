"""How long an adapter is fine-tuned, and which pairs make each step. It follows from the config alone."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice

import numpy as np

from mmnmt_tf.config.schema import TrainConfig

_REPLAY = 0.375
_LARGE_TABLE = 1000  # rows. It has steps enough in batches of 32, which are much quicker for each row.
_PASSES_AT_40_ROWS, _FEWEST_PASSES = 7, 2
_FEWEST_STEPS = 24
_HELD_OUT_FOR = 0.4  # of the steps
_CATCHING_UP = 3  # times as often as the other rows, since the rate has fallen by the time that they join
_SORTED_TOGETHER = 8  # steps


def recipe(rows: int, is_stock: bool = False) -> TrainConfig:
    """Each row of a small table is learnt by heart. A large one repeats its own lessons, and needs fewer passes."""
    passes = max(_PASSES_AT_40_ROWS * (40 / rows) ** 0.3, _FEWEST_PASSES)
    batch_size, rate = (32, 1e-3) if rows >= _LARGE_TABLE else (8, 5e-4)
    steps = max(math.ceil(passes * rows / (batch_size * (1 - _REPLAY))), _FEWEST_STEPS)
    return TrainConfig(
        replay=_REPLAY,
        learning_rate=2e-3 if is_stock else rate,  # a new adapter starts from nothing, and has symbols to learn
        warmup_steps=3,
        decay="linear",
        decay_steps=steps,
        l2=0,
        batch_size=batch_size,
        checkpoint_every=25,
        log_every=max(10, steps // 20),
        precision="auto",
        xla=False,  # compiling takes longer than a short run
    )


def last_step_without_held_out(train: TrainConfig) -> int:
    assert train.decay_steps
    return math.ceil(_HELD_OUT_FOR * train.decay_steps)


def planned_steps[T](
    rows: Sequence[T],
    held_out: Sequence[T],
    replay: Sequence[T],
    train: TrainConfig,
    seed: int,
    size: Callable[[T], int],
) -> Iterator[list[T]]:
    """Every step's pairs, without an end. A pair's `size` is its length."""
    generator = np.random.default_rng(seed)
    general, replayed = _shuffled(replay, generator), replayed_in_a_step(train) if replay else 0
    every_row = [*rows, *list(held_out) * _CATCHING_UP]
    for allowed, numbers in ((rows, iter(range(last_step_without_held_out(train)))), (every_row, count())):
        own = _shuffled(allowed, generator)
        while steps := len(list(islice(numbers, _SORTED_TOGETHER))):
            pool = [*islice(own, steps * (train.batch_size - replayed)), *islice(general, steps * replayed)]
            pool.sort(key=size)  # padding costs as much as words do
            for start in generator.permutation(steps) * train.batch_size:
                yield pool[start : start + train.batch_size]


def replayed_in_a_step(train: TrainConfig) -> int:
    return min(round((train.replay or 0) * train.batch_size), train.batch_size - 1)


def _shuffled[T](pairs: Sequence[T], generator: np.random.Generator) -> Iterator[T]:
    while True:
        yield from (pairs[place] for place in generator.permutation(len(pairs)))
