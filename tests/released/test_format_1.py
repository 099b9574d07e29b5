"""Runs and an export that commit 316382c made. They must open, translate and resume for ever, so never remake them.

Each `*-half` run was stopped by SIGTERM at step 80, and `*-finished` is a copy that the same release trained on to
step 120. Each JSON file holds what that release translated with the run of its name.
"""

import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from mmnmt_tf import InputError, Translator
from mmnmt_tf.runs.folder import FORMAT_VERSION, RunFolder
from mmnmt_tf.serving.server import create_app
from tests.corpora import features, output, refusal, write_corpus
from tests.images.fixtures import picture
from tests.processes import contents
from tests.released.records import assert_same_losses, assert_translates_as_it_did, distance, recorded

RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path):
    write_corpus(tmp_path)
    return shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["words-half", "words-finished", "subwords-half", "subwords-finished"])
def test_translates_as_it_did(name):
    assert_translates_as_it_did(RELEASED / name, features())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["words", "subwords"])
def test_resumes_to_the_same_end(kind, folder):
    run, theirs = RunFolder(folder / f"{kind}-half"), RunFolder(folder / f"{kind}-finished")
    before = distance(run, theirs)
    output("train", "--resume", run)
    assert_same_losses(run, theirs)
    # MCB's signed root magnifies rounding: on another processor, that release itself ends `words` 20% away.
    if kind == "subwords":
        assert distance(run, theirs) < 0.02 * before
        assert (run.path / "test.de").read_bytes() == (theirs.path / "test.de").read_bytes()
    assert run.manifest()["format_version"] == FORMAT_VERSION
    assert "120 steps" in output("train", "--resume", run)


def test_a_finished_run_repeats_its_report_unchanged_and_a_chosen_setting_still_counts(folder):
    run = RunFolder(folder / "words-finished")
    before = contents(run.path)
    assert "120 steps" in output("train", "--resume", run)
    assert "scale_embeddings: False there" in refusal("train", "--resume", run, "--set=model.scale_embeddings=true")
    assert contents(run.path) == before


def test_its_tokens_keep_their_meaning_and_its_unknown_features_refuse_photos():
    translator = Translator.load(RELEASED / "words-finished")
    lines, _ = translator.prepare(["İstanbul", "A d\u00adog"], features(2))
    assert lines == ["i \u0307 stanbul", "a dog"]
    with pytest.raises(InputError, match="unknown origin"):
        translator.translate(["A dog runs."], [picture()])


def test_its_export_is_served():
    sentences, texts, _ = recorded(RELEASED / "subwords-finished")
    with TestClient(create_app(RELEASED / "subwords-export")) as client:
        reply = client.post("/v1/models/mmnmt:predict", json={"instances": sentences}).json()
    assert tuple(row["translation"] for row in reply["predictions"]) == texts
