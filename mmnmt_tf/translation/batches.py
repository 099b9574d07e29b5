"""Groups sentences of like length into batches that fit in memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmnmt_tf.runs.loading import LoadedRun

BATCH_SIZE = 192  # few batches mean few shapes, for each of which oneDNN compiles its kernels
_BUDGET = 600e6  # bytes for one batch, of which two run at a time
_FLOAT = 4


class Plan(NamedTuple):
    batches: list[np.ndarray]  # each holds its sentences' places
    two_fit: bool  # whether two batches may run at once


def plan_batches(
    runs: Sequence[LoadedRun], lengths: np.ndarray, has_photo: np.ndarray, *, hypotheses: int | np.ndarray, size: int
) -> Plan:
    """At most `size` sentences each. `hypotheses` is the number of rows that a sentence has at the output layer."""
    costs = sum(_bytes(run, lengths, has_photo, hypotheses) for run in runs) + np.zeros(len(lengths))
    batches: list[list[int]] = []
    largest = 0.0
    for place in np.lexsort((lengths, has_photo)):
        # A batch is padded to its most costly sentence.
        largest = max(largest, costs[place])
        if not batches or len(batches[-1]) == size or (len(batches[-1]) + 1) * largest > _BUDGET:
            batches.append([])
            largest = costs[place]
        batches[-1].append(place)
    return Plan([np.array(batch) for batch in batches], two_fit=bool(np.all(costs <= _BUDGET)))


def _bytes(run: LoadedRun, lengths: np.ndarray, has_photo: np.ndarray, hypotheses: int | np.ndarray) -> np.ndarray:
    """An estimate of each sentence's working memory. Each factor counts the copies that are alive together."""
    model = run.config.model
    positions, width = (run.spec.positions * has_photo, run.spec.width) if run.spec else (0, 0)
    pooled = 0 if model.pre_attention == "none" else max(model.pre_attention_size, 2 * model.hidden_size)
    for_sentence = 24 * lengths * model.hidden_size + positions * (4 * width + 5 * pooled)
    attention = 2 * (lengths + positions) * model.hidden_size
    state: Any = (24 + 3 * lengths) * model.hidden_size + 8 * model.fusion_size  # with its copy of the words' memory
    if model.architecture == "transformer":  # keys and values for the longest translation, and for the words
        state += model.decoder_layers * (6 * (2 * lengths + 10) + 2 * lengths) * model.hidden_size
        for_sentence += 3 * model.heads * lengths**2
    search = 4 * len(run.vocabularies.target.labels) + 6 * hypotheses + 16 * lengths
    return _FLOAT * (for_sentence + hypotheses * (attention + state + search))
