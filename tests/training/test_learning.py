"""The contract of every row and option: learn eight examples, save, load, and decode as teacher forcing scores."""

import json

import numpy as np
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.config.schema import SCORERS
from tests.corpora import ENGLISH, GERMAN, TOKENIZED, small_features, train, write_corpus
from tests.rows import TABLE_1, TRANSFORMER, slow_after

SUBWORDS = "text.subword_size=120 text.subwords"
LOSSLESS = "text.tokenizer=lossless text.lowercase=false text.subwords=bpe text.subword_size=500 text.literals=true"
# Gaps and placeholders change the pairs in every epoch. That takes a wider model and a falling rate.
STEADY = (
    "model.hidden_size=48 model.embedding_size=32 train.learning_rate=1e-2 train.decay=cosine train.decay_steps=320"
)
AVERAGED = "train.average_best=2 train.max_steps=120"
SHORTLISTED = "model.output=sampled decode.shortlist=3"
SMOOTHED = "model.tie_embeddings=target train.label_smoothing=0.1 train.max_steps=120"
OPTIONS = [
    *((row, "") for row in TABLE_1),
    # Each training takes seconds to trace, so options of different parts share one.
    ("attention_product", "model.scorer=dot model.output=hierarchical train.warmup_steps=30 train.decay=inverse_sqrt"),
    (
        "attention_product",
        f"model.scorer=multiplicative {AVERAGED} data.hide_words=colours",
    ),
    ("attention_product", "model.scorer=low_rank train.optimizer=adagrad train.learning_rate=0.2 train.max_steps=200"),
    ("attention_product", f"model.scorer=low_rank_diagonal {SHORTLISTED} train.decay=cosine train.decay_steps=200"),
    ("attention_product", "model.scorer=fusionnet data.missing_images=mask images.normalize=l2"),
    ("text_only", "model.scorer=deep model.input_feeding=false train.precision=bfloat16"),
    ("text_only", "model.cell=gru model.orthogonal=true model.encoder_layers=2 train.optimizer=muon"),
    ("text_only", "train.optimizer=adadelta train.learning_rate=20 train.max_steps=200"),
    ("text_only", f"{SMOOTHED} model.dropout=0.1 model.variational_dropout=true model.layer_norm=true"),
    ("text_only", "model.output=nce train.max_steps=200 train.decay=plateau train.decay_steps=40"),
    ("text_only", f"{SUBWORDS}=bpe text.joint=true model.tie_embeddings=all train.batch_tokens=80 train.max_steps=240"),
    ("text_only", f"{SUBWORDS}=unigram text.sampling=1 text.lowercase=false train.max_steps=240"),
    ("attention_mcb", f"{TRANSFORMER} model.embedding_size=24 train.learning_rate=5e-3 train.precision=bfloat16"),
    (
        "text_only",
        f"{LOSSLESS} {STEADY} model.fusion=gate text.gaps=0.3 decode.split_sentences=true train.max_steps=320",
    ),
    ("text_only", "train.precision=float16 train.xla=true"),
]


def test_every_scorer_has_a_case():
    named = {each for _, settings in OPTIONS for each in settings.split() if each.startswith("model.scorer=")}
    assert named == {f"model.scorer={scorer}" for scorer in SCORERS if scorer != "additive"}  # the rows have that


@pytest.mark.parametrize(("row", "settings"), slow_after(1, OPTIONS))
def test_contract(row, settings, tmp_path):
    run = train(write_corpus(tmp_path, row, maps=small_features), tmp_path / "run", settings)
    assert (run / "test.de").read_text(encoding="utf-8").splitlines() == TOKENIZED
    assert json.loads((run / "report.json").read_text())["test"]["bleu"] == pytest.approx(100)

    translator = Translator.load(run)
    best = [found[0] for found in translator.n_best(ENGLISH, small_features(), 1)]
    assert [each.text for each in best] == (GERMAN if "lowercase" in settings else [line.lower() for line in GERMAN])
    stepped = np.array([each.score for each in best])
    forced = np.array([total / tokens for total, tokens in translator.score(ENGLISH, GERMAN, small_features())])
    if "shortlist" in settings:  # fewer words share the probability
        assert (stepped > forced - 1e-6).all() and (stepped > forced + 1e-6).any()
    elif "sampling" in settings:  # search may find another segmentation than the one that is scored
        assert np.isclose(stepped, forced, atol=1e-4).any()
    else:
        np.testing.assert_allclose(stepped, forced, atol=1e-4)
