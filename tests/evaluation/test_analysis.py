"""`score`, `compare`, `probe`, `explain` and `reproduce`."""

import csv
import itertools
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from mmnmt_tf.evaluation.contrastive import read_items
from mmnmt_tf.evaluation.probe import derangement
from mmnmt_tf.evaluation.reproduce.grid import load_grid
from mmnmt_tf.evaluation.significance import share, sign_flip_p
from mmnmt_tf.evaluation.words import whole_words
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import ENGLISH, GERMAN, features, output, photos_of, refusal, train, write_corpus, write_lines
from tests.rows import TABLE_1


def test_sign_flip_test_against_all_flips():
    gains = np.array([0.9, -0.4, 1.3, 0.2, 0.5, -0.35, 0.8, 0.1, -0.65])
    exact = np.mean([np.dot(signs, gains) >= gains.sum() - 1e-9 for signs in itertools.product([1, -1], repeat=9)])
    assert sign_flip_p(gains) == pytest.approx(exact, abs=0.012) and sign_flip_p(np.zeros(9)) == 1


def test_interval_ends_are_where_the_score_test_turns():
    for end in share(30, 80)["interval"]:
        assert abs(30 / 80 - end) / np.sqrt(end * (1 - end) / 80) == pytest.approx(1.96, abs=1e-3)


@pytest.mark.parametrize("count", [2, 3, 50])
def test_no_sentence_keeps_its_photo(count):
    order = derangement(count, np.random.default_rng(count))
    assert sorted(order) == list(range(count)) and (order != np.arange(count)).all()


def test_compare(tmp_path):
    references = GERMAN * 5
    poor = [line.replace(" ", " der ", 1) for line in references]
    files = {"poor": poor, "copy": poor, "close": [references[0], *poor[1:]], "good": references}
    paths = [write_lines(tmp_path / name, lines) for name, lines in files.items()]
    rows = json.loads(output("compare", *paths, "--ref", paths[-1], "--json"))
    baseline, copy, close, good = (row["bleu"]["p"] for row in rows)
    assert baseline is None and copy == 1 and close > 0.05 > good
    assert "100.00 ± 0.00 (p = 0.001)" in output("compare", *paths, "--ref", paths[-1])


def test_score_prefers_the_learnt_translation(text_run, tmp_path):
    target = write_lines(tmp_path / "de", [GERMAN[0], GERMAN[1]])
    lines = output("score", text_run, "--target", target, stdin=f"{ENGLISH[0]}\n" * 2).splitlines()
    (right, right_tokens), (wrong, wrong_tokens) = (line.split("\t") for line in lines)
    assert float(wrong) < -2 < float(right) < 0 and (right_tokens, wrong_tokens) == ("5", "7")


@pytest.mark.slow
@pytest.mark.parametrize("row", ["attention_product", "text_only"])
def test_probe_tells_a_model_that_needs_its_picture_from_one_without(row, tmp_path):
    config = write_corpus(tmp_path, row)
    colours = {"red": "roter", "blue": "blauer", "green": "grüner", "white": "weißer", "black": "schwarzer"}
    colours |= {"grey": "grauer", "brown": "brauner", "yellow": "gelber"}
    write_lines(tmp_path / "text.en", [f"A {word} dog runs." for word in colours])
    write_lines(tmp_path / "text.de", [f"Ein {word} Hund rennt." for word in colours.values()])
    np.save(tmp_path / "maps.npy", features())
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


def test_explain_draws_any_text(photo_run, text_run, tmp_path):
    photo, sizes = photos_of(photo_run.parent)[0], []
    for run in (photo_run, text_run):
        assert output(
            "explain", run, "--text", r"A dog runs $\x$.", "--image", photo, "--out", tmp_path / "a.png"
        ).strip()
        sizes.append(Image.open(tmp_path / "a.png").size)
    assert sizes[0][0] > sizes[1][0], "only a multimodal model has panels of the photo"


def test_explain_joins_pieces_into_whole_words():
    words, members = whole_words(["▁man", "▁&", "apos", ";", "s", "▁", "l", "ush", "▁&quot;", "</s>"])
    assert words == ["man's", "lush", '"', "</s>"] and members.argmax(axis=0).tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 2, 3]


def test_the_papers_grid_has_both_tables():
    grid, jobs = load_grid("paper.yaml", [], [])
    assert len(jobs) == 28 and [name for name, row in grid.rows.items() if row.main] == TABLE_1
    for job in jobs:
        row, model = grid.rows[job.row], job.config.model
        assert row.d == {"attention": model.fusion_size, "pre-attention": model.pre_attention_size}.get(row.curve)
    assert len(load_grid("colours.yaml", [], [])[1]) == 6


@pytest.mark.slow
def test_reproduce_runs_chosen_rows_and_merges_results(tmp_path):
    write_corpus(tmp_path)
    grid = tmp_path / "grid.yaml"
    grid.write_text(
        "seeds: [1, 2]\nset: [train.max_steps=10]\nrows:\n"
        "  plain: {config: own.yaml, bleu: 29.24, curve: c, d: 8}\n  gru: {config: own.yaml, set: [model.cell=gru]}\n"
    )
    here, there = tmp_path / "here", tmp_path / "there"
    common = "reproduce", "--config", grid, "--runs", tmp_path / "runs", "--only", "plain"
    output(*common, "--seed", 1, "--out", here)
    output(*common, "--seed", 2, "--out", there)
    shutil.copytree(there / "plain", here / "plain", dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "runs")
    markdown = output(*common, "--out", here)
    assert not (tmp_path / "runs").exists(), "finished results are not trained again"

    scored = ("evaluate", "--ref", tmp_path / "text.de", "--json", "--hyp")
    first, second = (json.loads(output(*scored, here / f"plain/seed-{seed}/test.de"))["bleu"] for seed in (1, 2))
    mean, spread = (first + second) / 2, abs(first - second) / 2**0.5
    assert first != second and f"{mean:.2f} ± {spread:.2f} | 29.24" in markdown and "`gru` | not run" in markdown
    row = next(csv.DictReader((here / "tables.csv").read_text().splitlines()))
    assert (row["test_bleu_mean"], row["still_improving"]) == (f"{mean:.2f}", "True")
    assert Image.open(here / "bleu_against_d.png").format == "PNG"
    assert "was run with train.max_steps=10" in refusal(*common, "--out", here, "--set", "train.max_steps=30")
    assert "no such row" in refusal(*common, "--only", "lstm", "--out", here)
