"""Input inside the limits has a bounded cost, and input outside them is refused in plain words."""

import gzip

import numpy as np
import pytest

from mmnmt_tf import InputError, Translator
from mmnmt_tf.text import lines
from mmnmt_tf.translation import batches
from tests.corpora import ENGLISH, refusal, train_arguments, write_corpus, write_lines


@pytest.fixture(scope="module")
def translator(text_run):
    return Translator.load(text_run)


def test_a_word_of_too_many_pieces(masked_run, tmp_path):
    word = "ab" * 2500
    assert "--text, line 1: this is over the limit of 1,000 subword" in refusal("translate", masked_run, "--text", word)
    translator = Translator.load(masked_run)
    with pytest.raises(InputError, match=r"sentences, line 2: .* pieces"):
        translator.translate(["A dog.", word])
    with pytest.raises(InputError, match=r"translations, line 1: .* pieces"):
        translator.score(["A dog."], [word])
    config = write_corpus(tmp_path)
    write_lines(tmp_path / "text.en", [*ENGLISH[:7], "".join(np.random.default_rng(0).choice([*"abcdefgh"], 5000))])
    message = refusal(*train_arguments(config, tmp_path / "run", "text.subwords=bpe text.subword_size=60"))
    assert "text.en, line 8" in message and "pieces" in message


def test_batches_shrink_and_the_output_stays(translator, monkeypatch):
    sentences = [*ENGLISH, "A dog", "Two men laugh in the snow, and a boy sings."] * 2
    expected, sizes, inputs = translator.n_best(sentences, None, 2, beam=20, batch_size=3000), [], translator.inputs
    monkeypatch.setattr(translator, "inputs", lambda *given: sizes.append(len(given[2])) or inputs(*given))
    monkeypatch.setattr(batches, "_BUDGET", 6e5)
    found = translator.n_best(sentences, None, 2, beam=20, batch_size=3000)
    assert sum(sizes) == 20 and max(sizes) < 5
    assert found == [[(text, pytest.approx(score, abs=1e-4)) for text, score in each] for each in expected]


@pytest.mark.parametrize("sentence", [None, float("nan"), "a\ud83d", 3, b"A dog."])
def test_a_sentence_must_be_text(translator, sentence):
    with pytest.raises(InputError, match="sentences, line 2"):
        translator.translate(["A dog.", sentence])
    with pytest.raises(InputError, match="translations, line 1"):
        translator.score(["A dog."], [sentence])


@pytest.mark.parametrize("beam", [1001, 0, 2.5])
def test_python_has_the_command_lines_limit_on_the_beam(translator, beam):
    with pytest.raises(InputError, match="1,000"):
        translator.translate(["A dog."], beam=beam)


@pytest.mark.parametrize("start", [b"first\n", b"first\r"])
def test_a_huge_line_is_refused_before_its_end_is_read(tmp_path, start):
    path = tmp_path / "huge.gz"
    path.write_bytes(gzip.compress(start + b"a" * 5_000_000)[:-20] + b"what follows is never reached")
    with pytest.raises(InputError, match=r"huge\.gz, line 2: .*1,000,000 bytes"):
        lines.read_lines(path)


def test_too_many_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINES", 7)
    with pytest.raises(InputError, match="limit of 7 lines"):
        lines.read_lines(write_lines(tmp_path / "text", ENGLISH))
