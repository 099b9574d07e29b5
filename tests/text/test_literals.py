import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from mmnmt_tf.text import restoring
from mmnmt_tf.text.literals import Literals
from mmnmt_tf.text.symbols import PLACEHOLDERS
from mmnmt_tf.text.tokenizers import Lossless
from mmnmt_tf.text.words import learn_known_words

CORPUS = [
    *["A brown dog runs with the man and a red ball in main street, and a German Shepherd is a year old."] * 20,
    "The man's t-shirt has a mark on it in Warsaw.",
]


@pytest.fixture(scope="module")
def known():
    return learn_known_words(CORPUS)


def masked(literals, line):
    found = literals.mask(tf.constant(["a 1 dog", line, ""]))  # its neighbours must not matter
    return found.lines[1].numpy().decode(), [each.decode() for each in found.translations[1].numpy() if each]


@pytest.mark.parametrize(
    ("line", "expected", "literals"),
    [
        ("A dog runs with 88801 and $2,200.50.", "A dog runs with ① and ②.", ["88801", "$2,200.50"]),
        ("Marta Kowalczyk runs in Warsaw.", "① runs in ②.", ["Marta Kowalczyk", "Warsaw"]),
        ("The dog has (https://a.de/b?c=1 #sale)", "The dog has (①)", ["https://a.de/b?c=1 #sale"]),
        ("A dog🐶 runs in 東京!", "A dog① runs in ②!", ["🐶", "東京"]),
        ("Mark Brown runs with Dr. Meyer.", "① runs with ②.", ["Mark Brown", "Dr. Meyer"]),
        ("A dog runs in 12 Main Street with H & M", "A dog runs in ① with ②", ["12 Main Street", "H & M"]),
        ("A 47-year-old man’s “red” t-shirt", "A ①-year-old man’s “red” t-shirt", ["47"]),
        ("A Brown dog runs with a German Shepherd.", "A Brown dog runs with a German Shepherd.", []),
        ("A Brown Dog Runs with the Red Ball", "A Brown Dog Runs with the Red Ball", []),
        ("A BROWN DOG RUNS WITH MARTA", "A BROWN DOG RUNS WITH ①", ["MARTA"]),
        ("A _____ dog has ② and <unk>", "A ___ dog has ① and ②", ["②", "<unk>"]),
    ],
)
def test_what_counts_as_a_literal(known, line, expected, literals):
    assert masked(Literals(known), line) == (expected, literals)


def test_a_glossarys_longest_term_wins_in_any_case(known):
    literals = Literals(known, {"ball": "Kugel", "Red Ball": "Rotball", "ball in": "nie", "t-shirt": "Leiberl"})
    assert masked(literals, "A RED BALL in a ball, 7 T-shirt") == (
        "A ① in a ②, ③ ④",
        ["Rotball", "Kugel", "7", "Leiberl"],
    )


PARTS = st.sampled_from(
    ["dog", "Mark", "7", "a.b", "é́", "🐶", " ", " ", " ", ".", "-", '"', "&", "①", "_"]
) | st.characters(exclude_categories=["Cs"])


@settings(max_examples=30)
@given(st.lists(st.lists(PARTS, max_size=60).map("".join), min_size=1, max_size=8))
def test_masking_and_restoring_give_any_text_back(known, texts):
    lines = [" ".join(Lossless().tokenize(text.replace("___", "_"))) for text in texts] + ["dog 1 " * 19 + "dog"]
    found = Literals(known).mask(tf.constant(lines))
    pieces = tf.strings.unicode_split(found.lines, "UTF-8").to_tensor("")[:, None]
    restored = tf.strings.reduce_join(restoring.with_literals(pieces, found.originals), axis=2)[:, 0]
    assert [line.decode() for line in restored.numpy()] == lines


def test_a_hypothesis_with_a_wrong_placeholder_loses_and_is_mended():
    literals = tf.constant([["Anna", "7", *[""] * (len(PLACEHOLDERS) - 2)]])
    pieces = tf.constant([[["②", " mit ", "①", "."], ["①", " mit ", "①", "③"], ["Hund", ".", "", ""]]])
    assert restoring.faults(pieces, literals).numpy().tolist() == [[0, 3, 2]]
    lines = tf.strings.strip(tf.strings.reduce_join(restoring.with_literals(pieces, literals), axis=2))
    assert restoring.with_missing(lines, pieces, literals)[0].numpy().tolist() == [
        b"7 mit Anna.",
        b"Anna mit 7",
        b"Hund Anna 7.",
    ]
