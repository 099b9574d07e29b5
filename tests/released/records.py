"""Compares today's work with what an earlier release recorded."""

import json

import numpy as np
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.runtime import without_graphs


def recorded(run):
    """The sentences, translations and scores that stand beside a run."""
    return zip(*json.loads(run.with_suffix(".json").read_bytes()), strict=True)


def assert_translates_as_it_did(run, features):
    sentences, texts, scores = recorded(run)
    with without_graphs():
        found = [best[0] for best in Translator.load(run).n_best(sentences, features, 1)]
    assert tuple(each.text for each in found) == texts
    assert [each.score for each in found] == pytest.approx(scores, abs=1e-4)


def assert_same_losses(run, theirs):
    def losses(run):
        records = map(json.loads, (run.path / "metrics.jsonl").read_bytes().splitlines())
        return {record["step"]: record["loss"] for record in records if "loss" in record}

    # Processors round differently, by 0.1% of a loss. Other dropout masks or a lost momentum move it by 3%.
    assert losses(run) == pytest.approx(losses(theirs), rel=0.01)


def distance(first, second):
    """Between the weights in two runs' checkpoints."""
    ours, theirs = (run.read_arrays(run.checkpoint_file) for run in (first, second))
    return np.sqrt(sum(((ours[name] - theirs[name]) ** 2).sum() for name in theirs if name.startswith("model/")))
