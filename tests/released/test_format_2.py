"""Files that commit f4c3d80 made. They must open, translate and resume for ever, so never remake them.

Each `*-half` run was stopped by SIGTERM 20 steps before its end, and `*-finished` is a copy that the same release
trained on. Each JSON file holds what that release translated with the run of its name.

    words: a recurrent model that attends to a grid of features, with a dictionary, shortlists and hidden words
    pieces: a recurrent text-only model of cased subwords, which ends as the mean of two snapshots
    transformer: the recipe of that release's `en-de`, with literals, gaps and a gate for `corpus/pooled.npy`
    finetuned: `mmnmt finetune` on `corpus/rows.csv`, from a parent that is no longer where its config says

`mmnmt extract` made `corpus/pooled.npy` from eight drawn pictures. Each `.npz` file holds an example, and what the
`.keras` file of its name predicted for it.
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

from mmnmt_tf import Seq2Seq
from mmnmt_tf.config import flatten
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import output, refusal, write_lines
from tests.processes import contents
from tests.released.records import assert_same_losses, assert_translates_as_it_did, distance
from tests.rows import slow_after

RELEASED = Path(__file__).with_name("format-2")
CORPUS = RELEASED / "corpus"
FEATURES = {"words": "maps.npy", "pieces": None, "transformer": "pooled.npy", "finetuned": "pooled.npy"}


def resuming(run):
    """Its config names the corpus's files where they were then."""
    files = {key: str(path) for key, path in flatten(run.config()).items() if key.startswith("data.")}
    moved = (f"--set={key}={CORPUS / Path(path).name}" for key, path in files.items() if path.startswith("/"))
    return "train", "--resume", run, *moved


@pytest.mark.parametrize("state", ["half", "finished"])
@pytest.mark.parametrize("kind", FEATURES)
def test_translates_as_it_did(kind, state):
    features = FEATURES[kind] and FeatureStore(CORPUS / FEATURES[kind])
    assert_translates_as_it_did(RELEASED / f"{kind}-{state}", features)


@pytest.mark.parametrize("kind", slow_after(1, ["finetuned", "words", "pieces", "transformer"]))
def test_resumes_to_the_same_end(kind, tmp_path):
    half, theirs = RunFolder(RELEASED / f"{kind}-half"), RunFolder(RELEASED / f"{kind}-finished")
    run = RunFolder(shutil.copytree(half.path, tmp_path / "run"))
    output(*resuming(run))
    assert_same_losses(run, theirs)
    assert distance(run, theirs) < 0.02 * distance(half, theirs)
    for key in ("steps", "best_steps", "training_pairs"):
        assert run.report()[key] == theirs.report()[key]
    assert run.report()["val"]["bleu"] == pytest.approx(theirs.report()["val"]["bleu"])


@pytest.mark.parametrize("kind", FEATURES)
def test_a_finished_run_repeats_its_report_unchanged(kind, tmp_path):
    run = RunFolder(shutil.copytree(RELEASED / f"{kind}-finished", tmp_path / "run"))
    before = contents(run.path)
    assert f"{run.report()['steps']} steps" in output(*resuming(run))
    assert contents(run.path) == before


def test_a_feature_file_keeps_its_numbers_and_its_origin():
    store = FeatureStore(CORPUS / "pooled.npy")
    assert store.origin == ("google/siglip-base-patch16-224:pooled", "f3006d44ee68984f87e71808")
    np.testing.assert_array_equal(store.take(range(8)), np.load(CORPUS / "pooled.npy").reshape(8, 1, 768))


@pytest.mark.parametrize("name", ["recurrent", "transformer"])
def test_a_keras_file_predicts_as_it_did(name):
    model, example = keras.saving.load_model(RELEASED / f"{name}.keras"), dict(np.load(RELEASED / f"{name}.npz"))
    predicted = example.pop("predicted")
    assert type(model) is Seq2Seq
    np.testing.assert_allclose(model(example), predicted, atol=1e-3)


def test_a_run_with_literals_follows_a_glossary(tmp_path):
    terms = write_lines(tmp_path / "terms.tsv", ["dog\tKöter"])
    arguments = "--text", "A Dog runs.", "--glossary"
    assert "Köter" in output("translate", RELEASED / "finetuned-finished", *arguments, terms)
    assert "cannot follow a glossary" in refusal("translate", RELEASED / "pieces-finished", *arguments, terms)
