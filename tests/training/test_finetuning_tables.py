"""What `finetune` says of a table before it trains, and the config that it makes."""

import pytest

from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.training import command
from mmnmt_tf.training.finetuning.language_guess import likeliest_language
from tests.corpora import ENGLISH, PAIRS, invoke, output, refusal, write_table
from tools.check_finetuning import read_table

STOCK = "google-t5/t5-small"
FRENCH = [(row["en"], row["fr"]) for row in read_table("shop")]


@pytest.fixture
def configs(monkeypatch):
    """Those that would have been trained."""
    found = []
    monkeypatch.setattr(command, "train_run", lambda config, *_, **__: found.append(config))
    return found


def arguments(folder, parent, header, rows):
    return "finetune", parent, write_table(folder / "rows.csv", header, rows), "--out", folder / "run"


@pytest.mark.parametrize(
    ("parent", "header", "rows", "message"),
    [
        ("en-de-small", "de;en", PAIRS, "wrong direction: its column en is in German and de in English"),
        (STOCK, "fr;en", FRENCH, "--source-column fr --target-column en"),
        ("en-de-small", "en;de", FRENCH, "the column de seems to be in French"),
        ("en-de-small", "en;de", list(zip(ENGLISH, ENGLISH, strict=True)), "the column de seems to be in English"),
        ("en-de-small", "en;de", [*PAIRS, ("A dog  runs. ", "Ein Hund läuft.")], "line 3 and 11 contradict each other"),
        ("en-de-small", "en;de", PAIRS[:1], "only one caption"),
        (STOCK, "en;de", [PAIRS[0], PAIRS[0], ("A cat.", " ")], "only one caption"),
        (STOCK, "en;es", PAIRS, "no column for a language that T5 writes"),
        (STOCK, "en;de;fr", [(*pair, "Un chien.") for pair in PAIRS], "columns for de and fr"),
        ("./typo", "en;de", PAIRS, "is not a run folder"),
    ],
)
def test_a_bad_table_is_refused_before_any_training(parent, header, rows, message, configs, tmp_path):
    assert message in refusal(*arguments(tmp_path, parent, header, rows)) and not configs


def test_the_advice_for_the_wrong_direction_works(configs, tmp_path):
    output(*arguments(tmp_path, STOCK, "fr;en", FRENCH), "--source-column=fr", "--target-column=en")
    assert configs[0].data.target_language == "fr"


def test_a_large_table_may_hold_a_few_variants(configs, tmp_path):
    rows = [*((f"Dog {number}", f"Hund {number}") for number in range(200)), ("Dog 7", "Köter 7")]
    assert "line 10 and 203 contradict" in invoke(*arguments(tmp_path, "en-de-small", "en;de", rows)).stderr and configs


@pytest.mark.parametrize(
    ("header", "flags"),
    [("en; FR", []), ("en;ours", ["--target-column=ours"]), ("en;de;fr", ["--set=data.target_language=fr"])],
)
def test_a_stock_model_takes_its_language_from_the_table(header, flags, configs, tmp_path):
    rows = [(english, *[french] * header.count(";")) for english, french in FRENCH]
    output(*arguments(tmp_path, STOCK, header, rows), *flags)
    assert (configs[0].model.base, configs[0].data.target_language, configs[0].train.init_from) == (STOCK, "fr", None)


@pytest.mark.parametrize("name", ["shop", "newsroom", "museum"])
@pytest.mark.parametrize("language", ["en", "de", "fr"])
def test_no_part_of_a_good_column_is_taken_for_another_language(name, language):
    lines = [row[language] for row in read_table(name)]
    assert likeliest_language(lines) == language
    assert all(likeliest_language(lines[start : start + 5], language) == language for start in range(36))


def test_the_language_check_passes_all_short_stretches_of_multi30k(multi30k):
    for language in ("en", "de", "fr"):
        lines = read_lines(Multi30K(multi30k).text("val", language))
        assert {likeliest_language(lines[start : start + 3], language) for start in range(1000)} == {language}
