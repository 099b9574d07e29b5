"""Corpora of tables and of several parts, and runs that start from another."""

import itertools
import shutil
from collections import Counter

import numpy as np
import pytest

from mmnmt_tf import InputError, Translator
from mmnmt_tf.config import dump_config, load_config
from mmnmt_tf.data.batches import steps
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.runs.folder import RunFolder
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
)
from tests.processes import assert_same_state, contents


def write_table(path, header, rows):
    return write_lines(path, ["\ufeffOur captions", header, *map(";".join, rows), ";"])


def test_a_table_is_the_same_corpus_as_its_files(tmp_path):
    files = write_corpus(tmp_path, "pre_attention", photos=True)
    rows = [(photo.name, *pair) for photo, pair in zip(photos_of(tmp_path), PAIRS, strict=True)]
    write_table(tmp_path / "rows.csv", "Image;EN;Deutsch", rows)
    config = tmp_path / "table.yaml"
    splits = "".join(f"  {name}: {{table: rows.csv}}\n" for name in ("train", "val", "test"))
    config.write_text(f"extends: pre_attention\ndata:\n  image_dir: photos\n  target_column: deutsch\n{splits}")
    assert load_corpus(load_config(config), tmp_path) == load_corpus(load_config(files), tmp_path)
    write_table(tmp_path / "rows.csv", "Image;EN;Deutsch", [*rows[:2], ("gone.jpg", "A.", "B.")])
    with pytest.raises(InputError, match=r"rows\.csv, line 5: the photo .*gone\.jpg does not exist"):
        load_corpus(load_config(config), tmp_path)


def test_a_list_of_weighted_parts(tmp_path):
    write_corpus(tmp_path)
    write_table(tmp_path / "more.csv", "en;de", [("A cat.", "Eine Katze."), ("A cow.", "Eine Kuh.")])
    listed = "extends: own.yaml\ndata:\n  train:\n    - {source: text.en, target: text.de, weight: 0.5}\n"
    listed += "    - {table: more.csv, weight: 3}\n"
    (path := tmp_path / "list.yaml").write_text(listed)
    config = load_config(path)
    train = load_corpus(config, tmp_path).train
    assert train.source[-2:] == ["a cat .", "a cow ."] and train.weights == [0.5] * 8 + [3] * 2
    path.write_text(dump_config(config))
    assert load_config(path) == config
    path.write_text(listed.replace("weight: 3", "weight: 0"))
    with pytest.raises(InputError, match=r"line 5: weight in part 2 of data\.train is 0"):
        load_config(path)

    planned = steps(lambda _: [[[1]] * 10] * 2, np.zeros(10, bool), 1, 99, None, 0, train.weights)
    seen = Counter(int(pair) for step in itertools.islice(planned, 400) for pair in step.sentences)
    assert [seen[pair] / 400 for pair in range(10)] == pytest.approx(train.weights, abs=0.08)


def test_a_repeated_caption_is_held_out_whole(tmp_path):
    table = write_table(tmp_path / "rows.csv", "en;de", PAIRS * 3)
    corpus = load_corpus(load_config("text_only", [f"data.train.table={table}", "data.hold_out=0.25"]), tmp_path)
    assert (len(corpus.train.source), len(corpus.val.source)) == (18, 6)
    assert not set(corpus.train.source) & set(corpus.val.source)


def test_a_parent_of_another_shape_or_as_the_output_is_refused(text_run, tmp_path):
    arguments = train_arguments(
        text_run.parent / "own.yaml", tmp_path / "run", f"train.init_from={text_run} model.cell=gru"
    )
    assert "model.cell: lstm there, gru here" in refusal(*arguments) and not (tmp_path / "run").exists()
    assert "never changes" in refusal("finetune", text_run, tmp_path / "rows.csv", "--out", text_run)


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
