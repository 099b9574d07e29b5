"""Trains three small heads that fuse a photo's vector with a gap filling's, and compares them with plain similarity.

    python tools/train_gap_head.py --data data

They learn from task 2's five descriptions of every sixth training photo. The best on the validation gaps is written
to mmnmt_tf/pretrained/meanings/. Run it again after changing gaps.tsv or coloured.tsv there.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from mmnmt_tf.runtime import start_tensorflow

start_tensorflow(two_batches=True)

# ruff: noqa: E402
import keras
import tensorflow as tf

from mmnmt_tf.config.schema import SIGLIP_POOLED_WEIGHTS
from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.evaluation.gaps import KINDS
from mmnmt_tf.images.cache import cached_features
from mmnmt_tf.layers import CompactBilinear
from mmnmt_tf.pretrained.gap_tables import HEAD, gap_descriptions, gap_fillings
from mmnmt_tf.pretrained.meaning_tables import stored_vectors
from mmnmt_tf.storage import digest
from mmnmt_tf.text.gap_contexts import learn_contexts
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.symbols import GAP
from mmnmt_tf.translation.choice.gaps import Gaps, plain_similarity
from mmnmt_tf.translation.choice.similarity import unit_vectors

_EPOCHS, _BATCH, _HIDDEN, _SKETCH = 20, 256, 128, 8192
_RATES = {"sum": 1e-2, "product": 1e-2, "mcb": 6e-3}
_EVERY = 6  # of the training photos, since encoding them takes long
_BIAS_SCALE = 5  # they have further to move than the other weights


class Examples(NamedTuple):
    photos: np.ndarray  # (photos, width), at unit length
    photo: np.ndarray  # (gaps,), like the rest: its row there
    log_prior: np.ndarray
    descriptions: np.ndarray
    answer: np.ndarray  # the hidden word's place among the fillings


def photos_of(multi30k: Multi30K, stem: str) -> list[tuple[int, Path]]:
    names = read_lines(multi30k.photo_list(stem))
    return [(line, path) for line, name in enumerate(names) if (path := multi30k.photo(name))]


def examples(gaps: Gaps, found: Sequence[tuple[int, Path]], texts: Sequence[Path]) -> Examples:
    """Each filling that stands in a caption becomes a gap once."""
    columns = [read_lines(path) for path in texts]
    photos = cached_features([path for _, path in found], SIGLIP_POOLED_WEIGHTS).take(range(len(found)))
    cases = [
        (photo, caption[: word.start()] + GAP + caption[word.end() :], gaps.words.index(word[0].lower()))
        for photo, (line, _) in enumerate(found)
        for caption in (column[line] for column in columns)
        for word in re.finditer(r"\w+", caption)
        if word[0].lower() in gaps.words and GAP not in caption
    ]
    rows, sentences, answers = zip(*cases, strict=True)
    candidates = gaps.candidates(tf.constant(sentences))[1]
    return Examples(*map(np.array, (unit_vectors(photos), rows, *candidates[2:], answers)))


class FusedHead(keras.Model):
    """Plain similarity, a bias for each filling, and what the fusion adds. At first it adds nothing."""

    def __init__(self, fusion: str, mean_photo: np.ndarray) -> None:
        super().__init__()
        vectors = stored_vectors()
        texts = np.stack([vectors[each] for each in gap_descriptions()])
        self.fusion, self.plain, self.mean_photo = fusion, plain_similarity(vectors).vectors, mean_photo
        self.texts = tf.math.l2_normalize(texts - texts.mean(axis=0), axis=1) * texts.shape[1] ** 0.5
        self.similarity_weight = self.add_weight(shape=(), initializer=keras.initializers.Constant(0.9))
        self.biases = self.add_weight(shape=(len(texts),), initializer="zeros")
        self.readout = self.add_weight(shape=(_SKETCH if fusion == "mcb" else _HIDDEN,), initializer="zeros")
        if fusion == "mcb":
            self.pooling = CompactBilinear(_SKETCH, seed=1)
        else:
            self.of_photo, self.of_text = (keras.layers.Dense(_HIDDEN, use_bias=False) for _ in range(2))

    def call(self, photos: tf.Tensor) -> tf.Tensor:
        """(photos, descriptions)"""
        centred = photos - self.mean_photo
        scores = tf.matmul(centred, self.vectors(), transpose_b=True) + _BIAS_SCALE * self.biases
        if self.fusion == "sum":  # without the tanh, the photo would add the same to each filling
            joined = tf.tanh(self.of_photo(30 * centred)[:, None] + self.of_text(self.texts))
            scores += tf.linalg.matvec(joined, self.readout)
        return scores

    def vectors(self) -> tf.Tensor:
        """A product and MCB are linear in the photo, so each filling's score is a vector times the photo's."""
        if self.fusion == "sum":
            return self.similarity_weight * self.plain
        photos = tf.zeros_like(self.texts)
        with tf.GradientTape() as tape:
            tape.watch(photos)
            if self.fusion == "mcb":
                joined = 0.1 * self.pooling([photos, self.texts])
            else:
                joined = self.of_photo(30 * photos) * self.of_text(self.texts)
            scores = tf.linalg.matvec(joined, self.readout)
        return self.similarity_weight * self.plain + tape.gradient(scores, photos)


def logits(score: Callable[[tf.Tensor], tf.Tensor], data: Examples) -> tf.Tensor:
    return data.log_prior + tf.gather(tf.gather(score(data.photos), data.photo), data.descriptions, batch_dims=1)


def loss(score: Callable[[tf.Tensor], tf.Tensor], data: Examples) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(data.answer, logits(score, data)))


def trained(fusion: str, rate: float, train: Examples, val: Examples) -> FusedHead:
    """As it was after the epoch with the lowest validation loss."""
    keras.utils.set_random_seed(1)
    head, optimizer = FusedHead(fusion, train.photos.mean(axis=0)), keras.optimizers.Adam(rate)
    epochs = [(float(loss(head, val)), head.get_weights())]

    @tf.function(reduce_retracing=True)
    def step(batch: Examples) -> None:
        with tf.GradientTape() as tape:
            value = loss(head, batch)
        optimizer.apply(tape.gradient(value, head.trainable_weights), head.trainable_weights)

    generator = np.random.default_rng(1)
    while len(epochs) <= _EPOCHS and min(each for each, _ in epochs[-3:]) == min(each for each, _ in epochs):
        for photos in np.array_split(generator.permutation(len(train.photos)), len(train.photos) // _BATCH):
            photos, own = np.sort(photos), np.isin(train.photo, photos)
            rows = np.searchsorted(photos, train.photo[own])
            step(Examples(train.photos[photos], rows, *(part[own] for part in train[2:])))
        epochs.append((float(loss(head, val)), head.get_weights()))
    head.set_weights(min(epochs, key=lambda epoch: epoch[0])[1])
    return head


def report(name: str, score: Callable[[tf.Tensor], tf.Tensor], val: Examples, words: list[str]) -> float:
    right, hidden = np.argmax(logits(score, val), axis=1) == val.answer, np.array(words)[val.answer]
    shares = [right[np.isin(hidden, list(kind))].mean() for kind in KINDS.values()]
    value = float(loss(score, val))
    print(f"| {name} | {value:.3f} |", *(f"{each:.1%} |" for each in (right.mean(), *shares)), flush=True)
    return value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("data"), help="Multi30K's folder.")
    multi30k, plain = Multi30K(parser.parse_args().data), plain_similarity(stored_vectors())
    captions, descriptions = (
        read_lines(multi30k.text("train", "en")),
        [multi30k.descriptions(n, "en") for n in range(1, 6)],
    )
    # The head must not learn to trust contexts that were counted in its own photos' captions.
    own = {line for line, _ in photos_of(multi30k, "train")[::_EVERY]}
    others = [caption for line, caption in enumerate(captions) if line not in own]
    gaps = Gaps(learn_contexts(others, gap_fillings()), plain)
    train = examples(gaps, photos_of(multi30k, "train")[::_EVERY], descriptions)
    val = examples(gaps, photos_of(multi30k, "val"), [multi30k.text("val", "en")])
    print(f"{len(train.answer):,} gaps on {len(train.photos):,} photos, and {len(val.answer):,} for validation.")
    print("| Head | Loss | All |", *(f"{kind} |" for kind in KINDS))
    report("No photo", lambda photos: photos @ (0 * plain.vectors.T), val, gaps.words)
    report("Plain similarity", lambda photos: photos @ plain.vectors.T, val, gaps.words)
    results = []
    for fusion, rate in _RATES.items():
        head = trained(fusion, rate, train, val)
        results.append((report(fusion, head, val, gaps.words), head))
    best = min(results, key=lambda result: result[0])[1]
    if best.fusion == "sum":
        raise SystemExit("The sum is best, but it cannot be stored as one vector for each filling.")
    vectors = best.vectors().numpy()
    arrays = {
        "vectors": vectors.astype(np.float16),
        "biases": _BIAS_SCALE * best.biases.numpy() - vectors @ best.mean_photo,
    }
    notes = {"format_version": "1", "fusion": best.fusion, "descriptions": digest(gap_descriptions())}
    safetensors.numpy.save_file(arrays, HEAD, notes)


if __name__ == "__main__":
    main()
