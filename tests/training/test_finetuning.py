"""Runs that start from another."""

import shutil

import numpy as np
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training.image_source import require_origins
from tests.corpora import (
    ENGLISH,
    GERMAN,
    PAIRS,
    features,
    invoke,
    output,
    photos_of,
    refusal,
    train,
    train_arguments,
    write_corpus,
    write_lines,
    write_table,
)
from tests.processes import assert_same_state, contents


def test_a_parent_of_another_shape_or_as_the_output_is_refused(text_run, tmp_path):
    arguments = train_arguments(
        text_run.parent / "own.yaml", tmp_path / "run", f"train.init_from={text_run} model.cell=gru"
    )
    assert "model.cell: lstm there, gru here" in refusal(*arguments) and not (tmp_path / "run").exists()
    assert "never changes" in refusal("finetune", text_run, tmp_path / "rows.csv", "--out", text_run)


def test_features_of_unknown_origin_need_the_users_word(photo_run, resnet_weights, tmp_path):
    config, other = write_corpus(tmp_path, "pre_attention"), write_lines(tmp_path / "other.h5", ["other weights"])
    files = {"table": "null", "source": tmp_path / "text.en", "target": tmp_path / "text.de"}
    files["features"] = tmp_path / "maps.npy"
    arguments = "finetune", photo_run, tmp_path / "unused.csv", "--out", tmp_path / "run"
    arguments += tuple(f"--set=data.train.{key}={value}" for key, value in files.items())
    assert "maps.npy does not say which weights made it" in refusal(*arguments)
    assert "other image weights" in refusal(*arguments, f"--set=images.weights={other}")
    assert "does not say" in refusal(*train_arguments(config, tmp_path / "run", f"train.init_from={photo_run}"))
    run = RunFolder(photo_run)
    require_origins(load_corpus(load_config(config), tmp_path), run, named=str(resnet_weights))


def test_a_text_only_parent_gains_a_gate_that_starts_shut_and_opens(text_run, tmp_path):
    config = write_corpus(tmp_path)

    def scores(run, images=None):
        return [score.log_probability for score in Translator.load(run).score(ENGLISH, GERMAN, images)]

    def child(name, rate):
        settings = f"train.init_from={text_run} model.fusion=gate train.max_steps=2 train.learning_rate={rate}"
        return train(config, tmp_path / name, settings)

    assert scores(child("unmoved", 1e-12), features()) == pytest.approx(scores(text_run), abs=1e-4)
    moved = child("moved", 1e-2)
    assert scores(moved, features()) != pytest.approx(scores(moved, features()[::-1]), abs=1e-4)
    arguments = train_arguments(config, tmp_path / "sum", f"train.init_from={text_run} model.fusion=sum")
    assert "model.fusion: none there, sum here" in refusal(*arguments)


@pytest.mark.slow
def test_a_gate_is_kept_for_the_same_features_and_replaced_for_others(text_run, tmp_path):
    config, pooled = write_corpus(tmp_path), features().mean(axis=(1, 2), keepdims=True)

    def child(name, parent, rate):
        settings = "model.fusion=gate data.missing_images=mask train.max_steps=2"
        return train(config, tmp_path / name, f"{settings} train.init_from={parent} train.learning_rate={rate}")

    def scores(run, images):
        return [score.log_probability for score in Translator.load(run).score(ENGLISH, GERMAN, images)]

    parent = child("parent", text_run, 1e-2)
    with_photos, without = scores(parent, features()), scores(parent, None)
    assert with_photos != pytest.approx(without, abs=1e-4)
    assert scores(child("kept", parent, 1e-12), features()) == pytest.approx(with_photos, abs=1e-4)
    np.save(tmp_path / "maps.npy", pooled)
    assert scores(child("replaced", parent, 1e-12), pooled) == pytest.approx(without, abs=1e-4)


@pytest.mark.slow
def test_finetuning_teaches_a_new_translation_resumes_and_leaves_the_parent(text_run, tmp_path):
    words = ["runs", "sings", "jumps", "barks", "laugh", "cooking", "playing", "catches", "crosses", "snow"]
    rows = [(f"A {first} dog {second}.", "Ein Ball rennt.") for first in words for second in words]
    table = write_table(tmp_path / "rows.csv", "en;de", [*rows, ("A zebra.", "Ein Zebra."), ("Zebras.", "Zebra.")])
    before, new = contents(text_run), RunFolder(tmp_path / "new")
    arguments = "finetune", text_run, table, "--set=train.optimizer=adam", "--set=train.learning_rate=0.01", "--out"
    assert "will never write: zebra" in invoke(*arguments, new, "--set", "train.max_steps=9").stderr
    assert "before training" in output(*arguments, new)
    output(*arguments, tmp_path / "straight")
    assert_same_state(new.path, tmp_path / "straight")
    report = new.report()
    assert report["val_before"]["bleu"] < 50 < report["val"]["bleu"] and report["val"]["sentences"] == 10
    assert Translator.load(new.path).translate(["A red dog runs."])[0].startswith("ein ball rennt")
    assert contents(text_run) == before


@pytest.mark.slow
def test_a_table_without_photos_leaves_a_model_that_still_reads_them(masked_run, tmp_path):
    parent = shutil.copytree(masked_run, tmp_path / "parent")
    table = write_table(tmp_path / "rows.csv", "en;de", PAIRS)
    output("finetune", parent, table, "--out", tmp_path / "new", "--set", "train.max_steps=1")
    shutil.rmtree(parent)
    assert Translator.load(tmp_path / "new").translate(ENGLISH[2:], photos_of(masked_run.parent)) == GERMAN[2:]
