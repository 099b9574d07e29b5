"""`score` and `probe`."""

import json
import shutil

import numpy as np
import pytest

from mmnmt_tf.evaluation.contrastive import read_items
from mmnmt_tf.evaluation.probe import derangement
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import ENGLISH, GERMAN, output, photos_of, small_features, train, write_corpus, write_lines


@pytest.mark.parametrize("count", [2, 3, 50])
def test_no_sentence_keeps_its_photo(count):
    order = derangement(count, np.random.default_rng(count))
    assert sorted(order) == list(range(count)) and (order != np.arange(count)).all()


def test_score_prefers_the_learnt_translation(text_run, tmp_path):
    target = write_lines(tmp_path / "de", [GERMAN[0], GERMAN[1]])
    lines = output("score", text_run, "--target", target, stdin=f"{ENGLISH[0]}\n" * 2).splitlines()
    (right, right_tokens), (wrong, wrong_tokens) = (line.split("\t") for line in lines)
    assert float(wrong) < -2 < float(right) < 0 and (right_tokens, wrong_tokens) == ("5", "7")


@pytest.mark.slow
@pytest.mark.parametrize("row", ["attention_product", "text_only"])
def test_probe_tells_a_model_that_needs_its_picture_from_one_without(row, tmp_path):
    config = write_corpus(tmp_path, row, maps=small_features)
    colours = {"red": "roter", "blue": "blauer", "green": "grüner", "white": "weißer", "black": "schwarzer"}
    colours |= {"grey": "grauer", "brown": "brauner", "yellow": "gelber"}
    write_lines(tmp_path / "text.en", [f"A {word} dog runs." for word in colours])
    write_lines(tmp_path / "text.de", [f"Ein {word} Hund rennt." for word in colours.values()])
    run = train(config, tmp_path / "run", "data.hide_words=colours train.learning_rate=0.01")
    result = json.loads(output("probe", run, "--shuffles", 2, "--json"))
    right, shuffled = (result["hidden_words"][photos] for photos in ("right", "shuffled"))
    assert right["cases"] == result["sentences"] == 16
    filled = [result["gaps"]["colours"][photos]["accuracy"] for photos in ("right", "shuffled")]
    assert filled == [right["accuracy"], shuffled["accuracy"]]
    if row == "text_only":
        assert right == shuffled and right["accuracy"] == 1 / 8 and result["p"] == 1
        assert "does not use its picture" in output("probe", run, "--shuffles", 1).splitlines()[-1]
    else:
        assert (right["accuracy"], shuffled["accuracy"]) == (1, 0) and result["p"] < 0.01
        assert result["verdict"].startswith("This run uses its picture")


@pytest.mark.slow
def test_probe_leaves_out_the_lines_without_a_photo(masked_run):
    assert json.loads(output("probe", masked_run, "--split", "val", "--shuffles", 1, "--json"))["sentences"] == 6


def test_contrastive_accuracy_in_commutes_layout_with_a_tie_and_a_missing_photo(photo_run, tmp_path):
    shutil.copytree(photo_run.parent / "photos", tmp_path / "images")
    (pair := tmp_path / "en-de").mkdir()
    names = [photo.name for photo in photos_of(photo_run.parent)]
    write_lines(pair / "img.order", [*names[:5], "gone.jpg"])
    write_lines(pair / "src.en", [*ENGLISH[:5], ENGLISH[4]])
    write_lines(pair / "correct.de", [*GERMAN[:3], GERMAN[5], *GERMAN[4:6]])
    write_lines(pair / "incorrect.de", [GERMAN[6], GERMAN[7], GERMAN[2], GERMAN[3], GERMAN[5], GERMAN[4]])
    found = output("probe", photo_run, "--commute", pair)
    assert "50.0% of 4" in found and "wrong: 1." in found and "missing photo: 2." in found
    assert read_items(tmp_path, config := RunFolder(photo_run).config()) == read_items(pair, config)
