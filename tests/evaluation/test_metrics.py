"""`mmnmt evaluate` against the definitions of its scores."""

import json

import numpy as np
import pytest

from tests.corpora import GERMAN, TOKENIZED, invoke, output, refusal, write_lines


def scores(tmp_path, hypotheses, references, *flags):
    files = "--hyp", write_lines(tmp_path / "h", hypotheses), "--ref", write_lines(tmp_path / "r", references)
    return json.loads(output("evaluate", *files, "--json", *flags))


def test_a_blank_last_translation_counts_but_a_blank_last_line_does_not(tmp_path):
    assert scores(tmp_path, ["ein hund", "", "", ""], ["ein hund", "zwei hunde", ""])["ter"] == pytest.approx(50)
    assert scores(tmp_path, ["ein hund", ""], ["ein hund"])["sentences"] == 1


def test_scores_against_their_definitions(tmp_path):
    found = scores(tmp_path, ["Zwei kleine Hunde laufen im Park"], ["zwei kleine Hunde laufen im tiefen Schnee"])
    assert found["bleu"] == pytest.approx(100 * np.exp(1 - 7 / 6) * (5 / 6 * 4 / 5 * 3 / 4 * 2 / 3) ** 0.25)
    assert found["ter"] == pytest.approx(100 * 2 / 7)
    # "kleiner" matches by its stem, which gives three matches in two chunks.
    precision, recall = 3 / 3, 3 / 4
    meteor = 100 * precision * recall / (0.95 * precision + 0.05 * recall) * (1 - 0.55 * 2 / 3)
    assert scores(tmp_path, ["kleiner hund rennt"], ["kleine hund da rennt"])["meteor"] == pytest.approx(meteor)


def test_raw_and_tokenized_files_score_alike(tmp_path):
    raw = scores(tmp_path, [*GERMAN[:5], "", *GERMAN[:2]], GERMAN)
    assert raw == scores(tmp_path, [*TOKENIZED[:5], "", *TOKENIZED[:2]], TOKENIZED, "--tokenized")
    assert 30 < raw["bleu"] < 90 and "not the paper's" in raw["signatures"]["meteor"]
    message = refusal("evaluate", "--hyp", write_lines(tmp_path / "short", GERMAN[:3]), "--ref", tmp_path / "r")
    assert f"3  {tmp_path / 'short'}" in message and f"8  {tmp_path / 'r'}" in message


def test_every_reference_counts(tmp_path):
    hypotheses = ["ein hund rennt über die wiese", "zwei männer kochen eine suppe"]
    second = write_lines(tmp_path / "second", ["etwas ganz anderes steht hier", hypotheses[1]])
    found = scores(tmp_path, hypotheses, [hypotheses[0], "nichts davon"], "--ref", second)
    assert (found["bleu"], found["chrf"], found["ter"]) == pytest.approx((100, 100, 0)) and found["meteor"] > 85
    assert found["signatures"]["bleu"].startswith("nrefs:2|case:lc") and "case:lc" in found["signatures"]["chrf"]


def test_cased_scores_count_capitals(tmp_path):
    found = scores(tmp_path, ["Zwei kleine Hunde laufen im park."], ["Zwei kleine Hunde laufen im Park."], "--cased")
    assert found["bleu"] == pytest.approx(100 * (6 / 7 * 4 / 6 * 3 / 5 * 2 / 4) ** 0.25)
    assert "case:mixed|eff:no|tok:13a" in found["signatures"]["bleu"]


def test_raw_text_given_as_tokenized_draws_a_warning(tmp_path):
    raw, tokens = write_lines(tmp_path / "raw", map(str.lower, GERMAN)), write_lines(tmp_path / "tokens", TOKENIZED)
    assert "raw does not look tokenised" in invoke("evaluate", "--hyp", raw, "--ref", tokens, "--tokenized").stderr
    assert invoke("evaluate", "--hyp", tokens, "--ref", tokens, "--tokenized").stderr == ""


@pytest.mark.parametrize(("language", "line"), [("zh", "一只黑色的狗在草地上跑"), ("ja", "くろいいぬがにわをはしる")])
def test_a_language_without_spaces_is_scored_by_characters(tmp_path, language, line):
    matches = np.array([(len(line) - n) / (len(line) - n + 1) for n in range(1, 5)])
    found = scores(tmp_path, [line[:-1] + "走"], [line], "--lang", language)
    assert found["bleu"] == pytest.approx(100 * matches.prod() ** 0.25)
    assert found["ter"] == pytest.approx(100 / len(line))
