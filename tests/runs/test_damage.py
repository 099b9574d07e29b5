"""A damaged run is mended from its other files, or refused as it is."""

import os
import shutil

import numpy as np
import pytest

from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import ENGLISH, GERMAN, output, photos_of, refusal, train, train_arguments, write_lines
from tests.processes import contents


@pytest.fixture
def run(text_run, tmp_path):
    """A copy of a finished run of 80 steps, whose best model is that of step 40."""
    copy = RunFolder(shutil.copytree(text_run.parent, tmp_path / "copy") / "run")
    assert (copy.report()["best_steps"], copy.report()["steps"]) == ([40], 80)
    return copy


def again(run, settings=""):
    return train_arguments(run.path.parent / "own.yaml", run, settings)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-9])


def unfinish(run):
    run.report_file.unlink()


def drop_snapshots(run):
    shutil.rmtree(run.snapshots)


@pytest.mark.parametrize(
    ("damage", "settings", "expected"),
    [
        ([unfinish, lambda run: run.checkpoint_file.unlink()], "", "unfinished and has no checkpoint"),
        (
            [unfinish, lambda run: run.checkpoint_file.unlink(), lambda run: run.model_file.unlink()],
            "",
            "no checkpoint",
        ),
        ([lambda run: run.checkpoint_file.unlink()], "train.max_steps=90", "finished and has no checkpoint"),
        ([lambda run: cut_short(run.checkpoint_file)], "train.max_steps=90", "checkpoint.safetensors is missing or"),
        ([drop_snapshots, lambda run: cut_short(run.model_file)], "", "the model of step 40"),
        ([drop_snapshots, lambda run: run.model_file.unlink()], "train.max_steps=90", "the model of step 40"),
        ([lambda run: (run.path / "target.words.json").write_text("")], "train.max_steps=90", "damaged"),
    ],
)
def test_what_cannot_be_mended_is_left_as_it_is(run, damage, settings, expected):
    for spoil in damage:
        spoil(run)
    before = contents(run.path)
    assert expected in refusal(*again(run, settings))
    assert contents(run.path) == before


@pytest.mark.parametrize("spoil", [os.unlink, cut_short])
def test_a_lost_model_is_restored_from_its_snapshot(run, spoil):
    before = contents(run.path)
    spoil(run.model_file)
    assert "test BLEU 100.00" in output(*again(run))
    assert contents(run.path) == before


def test_lost_snapshots_are_restored_from_the_model(run):
    best = run.read_arrays(run.model_file)
    drop_snapshots(run)
    output(*again(run, "train.max_steps=82"))
    assert (run.report()["steps"], run.report()["best_steps"]) == (82, [40])
    assert all(np.array_equal(array, best[name]) for name, array in run.read_arrays(run.model_file).items())


def test_the_model_alone_is_scored_with_other_search_settings_and_another_test_set(run):
    model, folder = run.model_file.read_bytes(), run.path.parent
    drop_snapshots(run)
    run.checkpoint_file.unlink()
    source, target = write_lines(folder / "new.en", ENGLISH[:3]), write_lines(folder / "new.de", GERMAN[:3])
    settings = f"decode.beam=2 decode.shortlist=3 data.test.source={source} data.test.target={target}"
    assert "beam 2" in output(*again(run, settings))
    assert (run.report()["test"]["sentences"], run.report()["steps"], run.model_file.read_bytes()) == (3, 80, model)
    assert output("translate", run, "--text", ENGLISH[0]) == "ein hund rennt.\n" and run.config().decode.shortlist == 3


def test_a_finished_run_needs_nothing_writable_to_report(run, tmp_path, monkeypatch):
    def read_only(*arguments, **named):
        raise PermissionError(13, "Read-only file system")

    monkeypatch.setattr("mmnmt_tf.runs.folder.FileLock", read_only)
    monkeypatch.setenv("MMNMT_CACHE", str(write_lines(tmp_path / "a file", []) / "cache"))
    assert "test BLEU 100.00" in output(*again(run))


@pytest.mark.slow
def test_translating_photos_needs_no_cache(photo_run, tmp_path, monkeypatch):
    monkeypatch.setenv("MMNMT_CACHE", str(write_lines(tmp_path / "a file", []) / "cache"))
    names = write_lines(tmp_path / "photos.txt", photos_of(photo_run.parent)[:1])
    assert output("translate", photo_run, "--images", names, stdin=ENGLISH[0]) == "ein hund rennt.\n"


def test_an_empty_subword_model_is_named_as_damage(masked_run, tmp_path):
    for side in ("source", "target"):
        copy = shutil.copytree(masked_run, tmp_path / side, ignore=shutil.ignore_patterns("*.h5"))
        (copy / f"{side}.subwords.model").write_bytes(b"")
        assert "missing or damaged" in refusal("translate", copy, "--text", "A dog.")


@pytest.mark.slow
def test_weights_from_a_keras_file_load_from_the_runs_copy(photo_run, resnet_weights, tmp_path):
    import keras

    original = tmp_path / "mine.keras"
    keras.applications.ResNet50(include_top=False, weights=str(resnet_weights)).save(original)
    run = train(photo_run.parent / "own.yaml", tmp_path / "run", f"images.weights={original}")
    original.unlink()
    arguments = "translate", run, "--text", ENGLISH[0], "--image", photos_of(photo_run.parent)[0]
    assert output(*arguments) == "ein hund rennt.\n"
    (run / "resnet.keras").rename(run / "resnet.h5")  # as format 1 named it
    assert output(*arguments) == "ein hund rennt.\n"
