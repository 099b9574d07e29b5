"""Runs and an export that commit 316382c made. They must open, translate and resume for ever, so never remake them.

Each `*-half` run was stopped by SIGTERM at step 80, and `*-finished` is a copy that the same release trained on to
step 120. Each JSON file holds what that release translated with the run of its name.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from mmnmt_tf import InputError, Translator
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.serving.server import create_app
from tests.corpora import features, output, refusal, train, train_arguments, write_corpus
from tests.images.fixtures import picture
from tests.processes import contents

RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path):
    write_corpus(tmp_path)
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def recorded(name):
    return zip(*json.loads((RELEASED / f"{name}.json").read_bytes()), strict=True)


def losses(run):
    records = map(json.loads, (run.path / "metrics.jsonl").read_bytes().splitlines())
    return {record["step"]: record["loss"] for record in records if "loss" in record}


@pytest.mark.parametrize("name", ["words-half", "words-finished", "subwords-half", "subwords-finished"])
def test_translates_as_it_did(name):
    sentences, texts, scores = recorded(name)
    found = [best[0] for best in Translator.load(RELEASED / name).n_best(sentences, features(), 1)]
    assert tuple(each.text for each in found) == texts
    assert [each.score for each in found] == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("kind", ["words", "subwords"])
def test_the_command_that_began_it_resumes_it_to_the_same_end(kind, folder):
    run, theirs = RunFolder(folder / f"{kind}-half"), RunFolder(folder / f"{kind}-finished")
    before = run.read_arrays(run.checkpoint_file)
    train(folder / f"{kind}.yaml", run.path)
    ours, wanted = run.read_arrays(run.checkpoint_file), theirs.read_arrays(theirs.checkpoint_file)

    def distance(arrays):
        return np.sqrt(sum(((arrays[name] - wanted[name]) ** 2).sum() for name in wanted if name.startswith("model/")))

    # Processors round differently, by 0.1% of a loss. Other dropout masks or a lost momentum move it by 3%.
    assert losses(run) == pytest.approx(losses(theirs), rel=0.01)
    # MCB's signed root magnifies rounding: on another processor, that release itself ends `words` 20% away.
    if kind == "subwords":
        assert distance(ours) < 0.02 * distance(before)
        assert (run.path / "test.de").read_bytes() == (theirs.path / "test.de").read_bytes()
    assert run.manifest()["format_version"] == 2
    assert "120 steps" in output(*train_arguments(folder / f"{kind}.yaml", run.path))


def test_a_finished_run_repeats_its_report_unchanged_and_a_chosen_setting_still_counts(folder):
    config, run = folder / "words.yaml", folder / "words-finished"
    before = contents(run)
    assert "120 steps" in output(*train_arguments(config, run))
    assert "scale_embeddings: False there" in refusal(*train_arguments(config, run, "model.scale_embeddings=true"))
    assert contents(run) == before


def test_its_tokens_keep_their_meaning_and_its_unknown_features_refuse_photos():
    translator = Translator.load(RELEASED / "words-finished")
    lines, _ = translator.prepare(["İstanbul", "A d\u00adog"], features(2))
    assert lines == ["i \u0307 stanbul", "a dog"]
    with pytest.raises(InputError, match="unknown origin"):
        translator.translate(["A dog runs."], [picture()])


def test_its_export_is_served():
    sentences, texts, _ = recorded("subwords-finished")
    with TestClient(create_app(RELEASED / "subwords-export")) as client:
        reply = client.post("/v1/models/mmnmt:predict", json={"instances": sentences}).json()
    assert tuple(row["translation"] for row in reply["predictions"]) == texts
