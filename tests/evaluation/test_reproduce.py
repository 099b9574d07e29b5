import csv
import json
import shutil

import pytest
from PIL import Image

from mmnmt_tf.evaluation.reproduce.grid import load_grid
from tests.corpora import output, refusal, write_corpus
from tests.rows import TABLE_1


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
