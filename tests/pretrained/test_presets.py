"""What holds for every preset. Only the slow test downloads their bases."""

import re
from pathlib import Path

import numpy as np
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.pretrained.presets import FOLDER, PRESETS, preset
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import output
from tools.check_preset import failures, read_rows


def card(name):
    return (PRESETS[name] / "README.md").read_text(encoding="utf-8")


def test_the_package_holds_only_adapters_in_float16_and_stays_small():
    for run in map(RunFolder, PRESETS):
        arrays = run.read_arrays(run.model_file)
        assert all("/adapter/" in name and array.dtype == np.float16 for name, array in arrays.items())
    assert sum(path.stat().st_size for path in FOLDER.glob("*/*") if path.suffix != ".pyc") < 48.5e6


@pytest.mark.parametrize("name", PRESETS)
def test_its_card_has_the_scores_that_were_recorded_with_its_weights(name):
    assert all(
        re.search(rf"\| {year} \| [\d,]+ \| {bleu:.2f} ", card(name)) for year, bleu in preset(name).bleu.items()
    )


def test_a_folder_of_its_name_wins_and_it_is_never_an_output(text_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert RunFolder("en-de").path == PRESETS["en-de"]
    output("average", text_run, "--out", "en-de")
    assert RunFolder("en-de").config() == RunFolder(text_run).config()


@pytest.mark.slow
@pytest.mark.parametrize("name", PRESETS)
def test_it_keeps_the_meaning_as_often_as_its_card_says(name):
    translator = Translator.load(name)
    tables = re.findall(r"`(\w*meaning[\w.]*\.tsv)`.*\| (\d+) of (\d+) ", card(name))
    assert tables
    for table, passed, count in tables:
        rows = read_rows(Path(__file__).with_name(table))
        assert len(rows) == int(count)
        assert len(rows) - len(list(failures(translator, rows))) >= int(passed) - 1  # processors round differently
