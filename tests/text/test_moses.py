import gzip
import subprocess
import sys
import unicodedata

import pytest
import sacremoses
from hypothesis import given
from hypothesis import strategies as st

from mmnmt_tf.text.moses import Moses

ENGLISH, GERMAN = Moses("en"), Moses("de")
CASED = {language: Moses(language, lowercase=False) for language in ["en", "de", "fr", "cs", "xx"]}


@pytest.mark.parametrize("split", ["train", "val", "test_2016_flickr"])
@pytest.mark.parametrize("moses", [ENGLISH, GERMAN], ids=["en", "de"])
def test_reproduces_the_official_files(multi30k, moses, split):
    task = multi30k / "data/task1"
    raw = gzip.decompress((task / f"raw/{split}.{moses.language}.gz").read_bytes()).decode().rstrip("\n").split("\n")
    official = (task / f"tok/{split}.lc.norm.tok.{moses.language}").read_text("utf-8").rstrip("\n").split("\n")
    # By tokens, because the Perl script left stray spaces in one English line.
    assert [moses.tokenize(line) for line in raw] == [line.split() for line in official]


@pytest.mark.parametrize("space", ["\t", "\xa0", "\u202f", "\u2028", "\x85", "\f", "\r", "\n", " \t "])
@pytest.mark.parametrize("moses", [ENGLISH, GERMAN], ids=["en", "de"])
def test_any_white_space_is_a_space(moses, space):
    line = " Er sagt « 10 000 Hunde » , 5 % ! "
    assert moses.tokenize(line.replace(" ", space)) == moses.tokenize(line)
    assert moses.tokenize(space) == []


def test_decomposed_accents_are_composed():
    assert GERMAN.tokenize(unicodedata.normalize("NFD", "Großes Café für Ärzte")) == ["großes", "café", "für", "ärzte"]


def test_reserved_words_are_text():
    assert " ".join(ENGLISH.tokenize("<unk> </s> a@@ b")) == "&lt; unk &gt; &lt; / s &gt; a @ @ b"


def test_blank_gives_blank():
    assert ENGLISH.tokenize("") == []
    assert GERMAN.detokenize([]) == ""


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("de", 'Ein Mann (ca. 30) hält ein "Stopp"-Schild, und zwar vor McDonald\'s.'),
        ("de", "Wie geht's dir, und wie steht's um die 1,5 Meter?"),
        ("de", "Sie ruft: 'so nicht' und geht."),
        ("de", "Um 11:27 Uhr sitzt Hans' Hund und/oder Katze im Wendy's-Restaurant."),
        ("en", "The dog's owner isn't at the Jones' house & pays $5.50."),
        ("fr", "L'homme n'a qu'un chien."),
        ("cs", "Má 3 psy a koček 5."),
    ],
)
def test_detokenised_text_reads_naturally(language, line):
    assert CASED[language].detokenize(CASED[language].tokenize(line)) == line


def test_czech_tokens_that_crash_sacremoses():
    assert CASED["cs"].detokenize(["e&apos;", "-", "mail"]) == "e' - mail"


WORD = st.text("abcxyzäöüßéÄZ", min_size=4, max_size=8) | st.sampled_from(["3,5", "12", "t-shirt", "&", "|"])
PHRASE = st.builds(str.format, st.sampled_from(["{}", "{}", "{}, und", "({})", '"{}" so', "[{}]", "{}!"]), WORD)


@given(st.sampled_from(sorted(set(CASED) - {"fr"})), st.lists(PHRASE, min_size=1, max_size=10))
def test_well_set_text_survives_a_round_trip(language, phrases):
    line = " ".join(phrases) + " ende."
    assert CASED[language].detokenize(CASED[language].tokenize(line)) == line


@given(st.sampled_from(sorted(CASED)), st.text())
def test_any_text_gives_clean_tokens_and_one_line(language, line):
    tokens = CASED[language].tokenize(line)
    assert " ".join(tokens).split() == tokens
    assert len((CASED[language].detokenize([*tokens, line]) + "x").splitlines()) == 1


@given(st.lists(st.sampled_from(["Dr.", "u.s.a.", "1.2.", "é.", "No.", "5", "über", "Über", "ß."]), max_size=8))
def test_the_faster_letter_tests_change_nothing(words):
    line = " ".join(words)
    assert CASED["en"].tokenize(line) == sacremoses.MosesTokenizer("en").tokenize(line)


def test_importing_loads_nothing_heavy():
    code = "import sys, mmnmt_tf.text.moses; assert not {'tensorflow', 'sacremoses'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
