import itertools
import re

import numpy as np
import pytest

from mmnmt_tf.text.alignment import Aligner
from mmnmt_tf.text.augmentation import with_gaps, with_made_up_literals
from mmnmt_tf.text.literals import Literals
from mmnmt_tf.text.symbols import PLACEHOLDERS
from mmnmt_tf.text.words import learn_known_words

WORDS = [
    {"one": "eins", "two": "zwei", "six": "sechs"},
    {"dog": "Hund", "cat": "Katze", "cow": "Kuh"},
    {"runs": "rennt", "sits": "sitzt", "eats": "isst"},
    {"here": "hier", "there": "dort", "now": "nun"},
]
GERMAN = {english: german for words in WORDS for english, german in words.items()}


def translated(line):
    return re.sub("[a-z]+", lambda word: GERMAN[word[0]], line)


def test_a_varied_pair_is_still_a_translation():
    sources = [" ".join(words) + "." for words in itertools.product(*WORDS)]
    aligner, generator = Aligner(sources, list(map(translated, sources))), np.random.default_rng(0)
    varied = [with_made_up_literals(source, translated(source), aligner, generator) for source in sources * 20]
    assert all(target == translated(source) for source, target in varied)
    assert all(source.count(mark) <= 1 for source, _ in varied for mark in PLACEHOLDERS)
    assert set(PLACEHOLDERS) <= set("".join(source for source, _ in varied))
    assert any(source in GERMAN for source, _ in varied)
    assert 0.8 < np.mean([source in sources for source, _ in varied]) < 0.95


def test_only_a_literal_that_the_target_repeats_is_masked():
    literals = Literals(learn_known_words(["a dog and"]))
    found = literals.mask_pairs(["2 and 12 and Rex and 5", "a dog"], ["Rex und 5 und zwei und 12", "ein Hund"])
    assert found == (["2 and ① and ② and ③", "a dog"], ["② und ③ und zwei und ①", "ein Hund"])


def test_gaps_take_whole_words_and_at_least_one():
    line, generator = "a man in a &quot; red &quot; t-shirt runs .", np.random.default_rng(0)
    hidden = [
        {
            word
            for word, shown in zip(line.split(), with_gaps(line, "___", generator).split(), strict=True)
            if word != shown
        }
        for _ in range(50)
    ]
    assert all(hidden) and set().union(*hidden) == {"man", "red", "runs"}


def test_a_favoured_word_is_hidden_three_times_as_often():
    line, generator = "Red " + "word " * 20 + "blue", np.random.default_rng(0)
    lines = [with_gaps(line, "___", generator, favoured={"red"}) for _ in range(2000)]
    assert np.mean([each.startswith("___") for each in lines]) == pytest.approx(0.6, abs=0.04)
    assert np.mean([each.endswith("___") for each in lines]) == pytest.approx(0.2, abs=0.04)
