"""A run carries the terms of all that it was made from."""

import json
import shutil
from pathlib import Path

from mmnmt_tf.config import load_config, with_values
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.terms import terms_for, terms_of
from tests.corpora import output


def test_multi30k_counts_directly_and_through_a_parent():
    recipe = load_config("pretrained")
    own = with_values(recipe, {"data.train": [{"table": "rows.csv"}]})
    assert list(terms_for(recipe, None)) == ["google-t5/t5-small", "Multi30K"]
    assert list(terms_for(own, None)) == ["google-t5/t5-small", "own data"]
    assert list(terms_for(own, RunFolder("en-de-small"))) == ["google-t5/t5-small", "Multi30K", "own data"]


def test_an_older_run_does_not_pass_for_free_of_its_parents_terms():
    run = RunFolder(Path(__file__).parents[1] / "released/format-2/finetuned-finished")
    assert "not recorded" in terms_of(run).values()


def test_an_average_and_its_export_have_the_terms_of_every_member(text_run, tmp_path):
    other = RunFolder(shutil.copytree(text_run, tmp_path / "other"))
    other.write_manifest(**other.manifest() | {"terms": {"Multi30K": "non-commercial"}})
    output("average", text_run, other, "--out", tmp_path / "mean")
    assert "its owner's terms (own data); non-commercial (Multi30K)" in output("models", tmp_path / "mean")
    output("export", tmp_path / "mean", "--out", tmp_path / "export")
    settings = json.loads((tmp_path / "export/1/assets.extra/mmnmt.json").read_bytes())
    assert list(settings["terms"]) == ["own data", "Multi30K"]
