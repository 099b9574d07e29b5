"""`translate --text` makes no graph, and must find what the graph finds."""

import keras
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.images.spec import RESNET50
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import LoadedRun, new_model
from mmnmt_tf.runtime import without_graphs
from mmnmt_tf.text.vocabularies import Vocabularies
from mmnmt_tf.translation.pipeline import Pipeline
from tests.corpora import ENGLISH, features, write_corpus
from tests.rows import TRANSFORMER, slow_after

CASES = [
    ("pre_attention", "decode.shortlist=5 text.min_count=2 decode.unknown=dictionary"),
    ("attention_mcb", "model.output=hierarchical model.cell=gru data.missing_images=mask decode.guidance=1.5"),
    ("attention_concat", f"{TRANSFORMER} model.embedding_size=24 text.min_count=2 decode.unknown=copy"),
]


@pytest.mark.parametrize(("row", "settings"), slow_after(1, CASES))
def test_search_is_the_same_without_graphs(row, settings, tmp_path):
    config = load_config(write_corpus(tmp_path, row), settings.split())
    corpus = load_corpus(config, tmp_path)
    vocabularies = Vocabularies.learn(config, corpus).with_search_lists(config, corpus)
    keras.utils.set_random_seed(1)
    run = LoadedRun(RunFolder(tmp_path), config, vocabularies, RESNET50, new_model(config, vocabularies, RESNET50))
    translator = Translator(Pipeline([run]))
    for caption in (ENGLISH[0], ""):
        (expected,) = translator.n_best([caption], features(1), 2)
        with without_graphs():
            (found,) = translator.n_best([caption], features(1), 2)
        assert found == [(text, pytest.approx(score, abs=1e-4)) for text, score in expected]
