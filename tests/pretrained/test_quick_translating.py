"""Translating in int8, and with graphs from the cache. The checkpoint is a tiny random T5."""

import shutil
from unittest import mock

import numpy as np
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.cache_entries import cache_entries
from mmnmt_tf.fast import stored_graphs
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import ENGLISH, GERMAN
from tests.fast.test_int8 import needs_int8

UNSEEN = [" ".join(line.split()[::-1] * times) for times, line in zip([1, 3, 1, 2] * 9, ENGLISH, strict=False)]


@needs_int8
def test_a_caption_gets_the_very_same_translations_in_any_batch(adapter_run):
    translator = Translator.load(adapter_run)
    assert translator.pipeline.models[0].int8_matrices()
    together, alone = (translator.n_best(UNSEEN, None, 3, batch_size=size) for size in (100, 1))
    for ours, theirs in zip(together, alone, strict=True):
        assert ours == [(text, pytest.approx(score, abs=1e-5)) for text, score in theirs]


@needs_int8
def test_int8_is_close_to_the_keras_model_which_then_takes_over(adapter_run):
    translator = Translator.load(adapter_run)
    rounded = np.array(translator.score(ENGLISH, GERMAN[::-1]))[:, 0]
    translator.model.compile()
    exact = translator.model.evaluate(translator.encode(ENGLISH, GERMAN[::-1]), verbose=0)
    assert 0 < abs(-rounded.mean() / exact - 1) < 0.02
    assert -np.array(translator.score(ENGLISH, GERMAN[::-1]))[:, 0].mean() == pytest.approx(exact, rel=1e-4)


def test_a_stored_graph_serves_other_weights_and_a_damaged_cache_costs_only_time(adapter_run, tmp_path, monkeypatch):
    monkeypatch.setenv("MMNMT_CACHE", str(tmp_path / "cache"))
    first = Translator.load(adapter_run)
    assert first.translate(ENGLISH) == GERMAN

    other = RunFolder(shutil.copytree(adapter_run, tmp_path / "untrained"))
    arrays = other.read_arrays(other.model_file)
    other.write_arrays(other.model_file, {name: arrays[name] * (not name.endswith("/up")) for name in arrays})
    with mock.patch.object(stored_graphs, "_traced", side_effect=AssertionError("traced again")):
        assert set(Translator.load(other.path).translate(ENGLISH)).isdisjoint(GERMAN)
    assert first.translate(ENGLISH) == GERMAN

    for entry in cache_entries("graphs") + cache_entries("int8"):
        entry.path.write_bytes(entry.path.read_bytes()[: entry.size // 2])
    assert Translator.load(adapter_run).translate(ENGLISH) == GERMAN
