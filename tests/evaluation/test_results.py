"""The figures kept in results/ follow from the translations kept beside them."""

import json
from pathlib import Path

import pytest
import sacrebleu

from mmnmt_tf.config import load_config, with_values
from mmnmt_tf.evaluation.reproduce.grid import load_grid
from mmnmt_tf.evaluation.reproduce.tables import write_tables

RESULTS = Path(__file__).parents[2] / "results"


def recipe(config):
    """Without the seed, and the choices that are tuned for speed."""
    return with_values(config, {"seed": 1, "decode.prune": None, "train.precision": "float32"})


def test_stored_translations_give_the_reported_bleu(multi30k):
    official = (multi30k / "data/task1/tok/test_2016_flickr.lc.norm.tok.de").read_text(encoding="utf-8").splitlines()
    scorer = sacrebleu.BLEU(tokenize="none", force=True, references=[official])
    reports = sorted(RESULTS.rglob("report.json"))
    assert reports
    for path in reports:
        reported = json.loads(path.read_bytes())["test"]
        translations = path.with_name("test.de").read_text(encoding="utf-8").splitlines()
        score = scorer.corpus_score(translations, None)
        assert (score.score, score.ref_len) == pytest.approx((reported["bleu"], reported["reference_length"])), path


@pytest.mark.parametrize("name", ["tuned", "tuned_text_only", "transformer", "transformer_small", "transformer_quick"])
def test_the_shipped_recipe_is_the_one_that_was_scored(name):
    assert recipe(load_config(f"{name}.yaml")) == recipe(load_config(RESULTS / name / "config.yaml"))


def test_a_grids_tables_name_the_extra_data_of_a_row(tmp_path):
    grid, jobs = load_grid(str(RESULTS / "ablation/grid.yaml"), settings=[], seeds=[])
    reports = {
        job.row: {1: json.loads((RESULTS / "ablation" / job.folder / "report.json").read_bytes())} for job in jobs
    }
    write_tables(grid, reports, tmp_path)
    for name in ("tables.md", "tables.csv"):
        labelled = [line for line in (tmp_path / name).read_text().splitlines() if "(with task 2)" in line]
        assert len(labelled) == 1 and "task2" in labelled[0]


def test_the_run_with_task_2_has_the_documented_recipe():
    scored = recipe(load_config(RESULTS / "transformer_task2/config.yaml"))
    documented = recipe(load_config("transformer_gaps.yaml", ["data.extra_data=task 2"]))
    assert with_values(scored, {"data.train": [{}], "train.init_from": None}) == documented
