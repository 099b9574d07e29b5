"""Exports that are quick to make and to load."""

from contextlib import contextmanager
from unittest import mock

import tensorflow as tf

from mmnmt_tf.images.spec import RESNET50
from tests.corpora import output, train, write_corpus
from tests.rows import TRANSFORMER


class _MeanColours:
    spec, batch_size, resources = RESNET50, 4, ()

    def forward(self, photos):
        return tf.tile(tf.nn.avg_pool2d(photos / 2550, 16, 16, "VALID"), [1, 1, 1, 342])[..., :1024]


@contextmanager
def without_resnet():
    """A ResNet is most of a tiny run's export. Within this block, each cell's mean colour stands in for it."""
    with mock.patch("mmnmt_tf.images.encoders.load_resnet", lambda weights: _MeanColours()):
        yield


def real_text_folder(shared):
    """It holds `run` and its `export`: a gated Transformer that splits sentences, copies literals and fills gaps.

    The export's memory budget is so small that a few lines make several batches.
    """

    def make(folder):
        (weights := folder / "stand-in.h5").write_text("No other test's features are cached under these weights.")
        text = "text.tokenizer=lossless text.lowercase=false text.subwords=bpe text.subword_size=500 text.literals=true"
        model = f"{TRANSFORMER} model.embedding_size=24 model.fusion=gate model.photo_dropout=0.3"
        rest = f"text.gaps=0.1 decode.split_sentences=true data.missing_images=mask images.weights={weights}"
        schedule = "train.learning_rate=1e-2 train.max_steps=100 train.validate_every=100 train.log_every=100"
        with without_resnet(), mock.patch("mmnmt_tf.translation.batches._BUDGET", 4e6):
            run = train(write_corpus(folder, photos=True), folder / "run", f"{text} {model} {rest} {schedule}")
            output("export", run, "--out", folder / "export")

    return shared("real-text", make)
