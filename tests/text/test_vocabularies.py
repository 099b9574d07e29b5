"""Vocabularies of words and of pieces, and word lists."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.text.codecs import Subwords, Words
from mmnmt_tf.text.lexicon import likely_translations
from mmnmt_tf.text.sampling import SegmentationSampler
from mmnmt_tf.text.vocabularies import encode_lines, hide
from tests.corpora import TOKENIZED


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
