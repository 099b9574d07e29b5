"""`text.gap_words`, from the config to an epoch's ids."""

import numpy as np

from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.data.epochs import EpochEncoder
from mmnmt_tf.text.vocabularies import Vocabularies
from tests.corpora import write_corpus


def test_a_listed_word_is_left_in_fewer_captions_however_the_list_is_typed(tmp_path):
    def times_left(gap_words):
        config = load_config(
            write_corpus(tmp_path), ["model.fusion=gate", "text.gaps=1", f"text.gap_words={gap_words}"]
        )
        corpus, generator = load_corpus(config, tmp_path), np.random.default_rng(0)
        vocabularies = Vocabularies.learn(config, corpus)
        epoch = EpochEncoder(config, corpus.train, vocabularies, has_photo=np.ones(len(corpus.train.source), bool))
        dog = vocabularies.source.labels.index("dog")
        return sum(dog in ids for _ in range(100) for ids in epoch(generator)[0])

    assert times_left("Dog, zebra") == times_left("dog zebra") < 0.7 * times_left("zebra")
