"""The order of training: which sentences make each step. It follows from the seed alone."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

Ids = Sequence[Sequence[int]]  # sentences without their end marks
ROW_STEP = 8  # each number of rows is a shape to compile, so they are kept to multiples of this
POOL = 4096  # sentences sorted together: enough for little padding, few enough for batches to vary


class PlannedStep(NamedTuple):
    number: int  # from 0
    sentences: np.ndarray
    source: Ids
    target: Ids


def steps(
    encoded: Callable[[np.random.Generator], tuple[Ids, Ids]],
    has_photo: np.ndarray,
    seed: int,
    batch_size: int,
    batch_tokens: int | None,
    first: int,
    weights: Sequence[float] = (),
    pool: int = POOL,
) -> Iterator[PlannedStep]:
    """Every step from `first` on. `encoded` gives the corpus for an epoch, and may sample its segmentation."""
    number = 0
    for epoch in count():
        generator = np.random.default_rng([seed, epoch])
        source, target = encoded(generator)
        chosen = _by_weight(weights, generator) if set(weights) - {1} else np.arange(len(source))
        for sentences in _epoch(chosen, source, target, has_photo, batch_size, batch_tokens, pool, generator):
            if number >= first:
                yield PlannedStep(number, sentences, [source[i] for i in sentences], [target[i] for i in sentences])
            number += 1


def _by_weight(weights: Sequence[float], generator: np.random.Generator) -> np.ndarray:
    """A sentence of weight 2.5 comes twice, and in half of the epochs once more."""
    times = np.floor(np.asarray(weights) + generator.random(len(weights))).astype(int)
    return np.repeat(np.arange(len(weights)), times)


def _epoch(
    chosen: np.ndarray,
    source: Ids,
    target: Ids,
    has_photo: np.ndarray,
    size: int,
    tokens: int | None,
    at_least: int,
    generator: np.random.Generator,
) -> list[np.ndarray]:
    source_lengths, target_lengths = (np.array([len(ids) + 1 for ids in side]) for side in (source, target))
    order = chosen[generator.permutation(len(chosen))]
    pool_size = -(-at_least // size) * size
    batches = []
    # Sentences without a photo keep together, since a batch of them skips the visual side.
    for group in (order[has_photo[order]], order[~has_photo[order]]):
        for start in range(0, len(group), pool_size):
            pool = group[start : start + pool_size]
            lengths = target_lengths[pool]
            # Source lengths rise and fall by turns, so that they stay close where the target length changes.
            pool = pool[np.lexsort((np.where(lengths % 2, 1, -1) * source_lengths[pool], lengths))]
            cuts = _token_cuts(target_lengths[pool], tokens) if tokens else list(range(size, len(pool), size))
            batches += np.split(pool, cuts)
    return [batches[index] for index in generator.permutation(len(batches))]


def _token_cuts(lengths: np.ndarray, tokens: int) -> list[int]:
    """Where to cut rising lengths so that rows × longest stays within `tokens`."""
    cuts = [0]
    while cuts[-1] < len(lengths):
        ahead = lengths[cuts[-1] : cuts[-1] + tokens]
        fitting = int(np.sum(ahead * np.arange(1, len(ahead) + 1) <= tokens))
        cuts.append(cuts[-1] + (fitting // ROW_STEP * ROW_STEP or fitting or 1))
    return cuts[1:-1]
