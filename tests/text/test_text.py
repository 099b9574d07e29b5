"""Reading, tokenising and scoring text; vocabularies, word lists and the order of batches."""

import gzip
import itertools
import json
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.data.batches import steps
from mmnmt_tf.text.codecs import Subwords, Words
from mmnmt_tf.text.lexicon import likely_translations
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.moses import Moses
from mmnmt_tf.text.sampling import SegmentationSampler
from mmnmt_tf.text.vocabularies import encode_lines, hide
from tests.corpora import GERMAN, TOKENIZED, invoke, output, refusal, write_lines

LINES = st.lists(st.text("aß é\t\u00a0\u2028\u2029\u0085\x0b\x0c\x1c😀<@"), max_size=6)


@given(LINES, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans(), st.booleans())
def test_only_a_line_end_ends_a_line(tmp_path_factory, lines, end, mark, final_end, zipped):
    text = "\ufeff" * mark + "".join(line + end for line in lines)
    content = (text if final_end or not lines or not lines[-1] else text.removesuffix(end)).encode()
    path = tmp_path_factory.getbasetemp() / ("lines.gz" if zipped else "lines")
    path.write_bytes(gzip.compress(content) if zipped else content)
    assert read_lines(path) == lines


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings_are_refused_by_line(encoding, line):
    message = refusal("tokenize", "--lang", "de", stdin="Hund\nMädchen\n".encode(encoding))
    assert f"standard input, line {line}" in message and "UTF-8" in message


def test_tokenize_keeps_every_line():
    text = unicodedata.normalize("NFD", "\ufeffZwei\tMädchen,\u00a0<unk>\r\n\r\n</s>\u2028@@")
    expected = "zwei mädchen , &lt; unk &gt;\n\n&lt; / s &gt; @ @\n"
    assert output("tokenize", "--lang", "de", stdin=text.encode()) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"a\rb\nc\n", ["a b", "c"]), (b"a\nb\rc\r\r\n", ["a", "b c"]), (b"a\rb\r\rc", ["a", "b", "", "c"])],
)
def test_a_lone_cr_ends_a_line_only_in_a_file_without_lf(tmp_path, content, expected):
    (tmp_path / "text").write_bytes(content)
    assert read_lines(tmp_path / "text") == expected


def test_invisible_characters_go_and_marks_stay_in_their_word():
    text = "A skate\u00adboarder jumps.\nA skate\u200bboarder jumps.\u200e\nİstanbul\nสุนัข วิ่ง\n"
    expected = "a skateboarder jumps .\n" * 2 + "istanbul\nสุนัข วิ่ง\n"
    assert output("tokenize", "--lang", "en", stdin=text.encode()) == expected


def test_the_first_rules_keep_an_invisible_character_that_the_model_has_learnt():
    assert Moses("en", rules=1, known=["\u00ad"]).tokenize("a\u00adb c\u200bd") == ["a", "\u00ad", "b", "cd"]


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


def test_word_vocabulary_limits():
    lines = ["c b a", "a b d", "a c b a"]
    assert Words.learn(lines, TextConfig(min_count=2)).labels[2:] == ["a", "b", "c"]
    limited = Words.learn(lines, TextConfig(max_words=2))
    assert encode_lines(limited, ["b a c", "", "é"]) == [[3, 2, limited.unknown_id], [], [limited.unknown_id]]


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_subwords_are_sentencepieces_and_join_again(kind):
    codec = Subwords.learn(TOKENIZED, TextConfig(subwords=kind, subword_size=60))
    lines = [*TOKENIZED, "", "hundemädchen"]
    ids = encode_lines(codec, lines)
    assert ids == codec.processor.encode(lines) and codec.end_id not in itertools.chain(*ids)
    assert [line.decode() for line in codec.join(codec.pieces(tf.constant(lines))).numpy()] == lines


def test_sampled_segmentations_follow_the_unigram_model():
    codec = Subwords.learn(TOKENIZED, TextConfig(subwords="unigram", subword_size=60))
    drawn = SegmentationSampler(codec.stored, 0.2).sample(["ein"] * 4000, np.random.default_rng(0))
    splits = [["▁ein"], ["▁ei", "n"], ["▁e", "in"], ["▁e", "i", "n"], ["▁", "ein"], ["▁", "ei", "n"], ["▁", "e", "in"]]
    ways = [codec.processor.piece_to_id(way) for way in [*splits, [*"▁ein"]] if set(way) <= set(codec.labels)]
    weights = np.exp([0.2 * sum(map(codec.processor.get_score, way)) for way in ways])
    assert len(ways) > 1
    np.testing.assert_allclose([drawn.count(way) / 4000 for way in ways], weights / weights.sum(), atol=0.03)


def test_likely_translations_recover_a_word_for_word_code():
    random = np.random.default_rng(0)
    sources = [random.choice(30, 5, p=np.arange(1, 31) / 465).tolist() for _ in range(600)]
    found = likely_translations(sources, [["der", *(f"w{word}" for word in words[::-1])] for words in sources], 2)
    assert {word: likely[0] for word, likely in found.items()} == {word: f"w{word}" for word in range(30)}


def test_hiding_takes_whole_words_in_any_case():
    assert list(hide(["a Red redwood , red", ""], {"red": ["rot"]}).numpy()) == [b"a <hidden> redwood , <hidden>", b""]


@pytest.mark.parametrize("tokens", [None, 200])
def test_an_epoch_holds_each_sentence_once_and_any_step_can_be_the_first(tokens):
    random = np.random.default_rng(0)
    corpus = [[[1] * length for length in random.integers(1, 20, 500)] for _ in range(2)]
    has_photo = random.random(500) < 0.3

    def plan(seed, first, count=120):
        planned = itertools.islice(steps(lambda generator: corpus, has_photo, seed, 16, tokens, first), count)
        return [step.sentences.tolist() for step in planned]

    batches = plan(1, 0)
    seen = list(itertools.chain(*batches))
    assert sorted(seen[:500]) == sorted(seen[500:1000]) == list(range(500)) and seen[:500] != seen[500:1000]
    assert plan(1, 70, 50) == batches[70:] and plan(2, 0) != batches
    for batch in batches:
        assert len(set(has_photo[batch])) == 1
        assert len(batch) * max(len(corpus[1][i]) + 1 for i in batch) <= tokens if tokens else len(batch) <= 16
