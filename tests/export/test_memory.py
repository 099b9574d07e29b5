"""The exported graph keeps to the memory budget, and its batches do not show in its results."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf import Translator
from mmnmt_tf.export.signatures import Signatures
from mmnmt_tf.runtime import without_graphs
from mmnmt_tf.translation import batches, ensemble
from mmnmt_tf.translation.alignment import Alignment
from mmnmt_tf.translation.pipeline import Pipeline, Translations
from tests.corpora import ENGLISH, GERMAN, photos_of
from tests.export.exports import real_text_folder, without_resnet

PADDED = [row["text"] for row in json.loads(Path(__file__).with_name("padded-request.json").read_bytes())["instances"]]


@pytest.fixture(scope="module")
def folder(shared):
    return real_text_folder(shared)


@pytest.fixture(scope="module")
def model(folder):
    return tf.saved_model.load(str(folder / "export/1"))


@pytest.mark.parametrize("traced", [False, True])
def test_batches_fit_the_budget_and_their_rows_come_back_in_order(traced):
    random = np.random.default_rng(0)
    costs, counts = np.float32(batches._BUDGET * 2 ** random.uniform(-9, 1, 60)), random.integers(1, 9, 60)

    def describe(places):
        needed = tf.reduce_max(tf.gather(costs, places)) * tf.reduce_sum(tf.gather(np.float32(counts), places))
        words = tf.strings.split(tf.gather(["a " * count for count in counts], places)).to_tensor()
        return places, words, tf.fill(tf.shape(places), (needed <= batches._BUDGET) | (tf.size(places) == 1))

    def run():
        return batches.in_batches(describe, tf.constant(costs), tf.constant(counts))

    places, words, fit = tf.function(run, autograph=False)() if traced else run()
    assert places.numpy().tolist() == list(range(60)) and np.all(fit)
    assert words.numpy().tolist() == [[b"a"] * count + [b""] * (8 - count) for count in counts]


@pytest.mark.slow
def test_no_signature_pads_many_sentences_to_a_long_one(folder):
    def translate(inputs, beam):
        """The score is the number of sentences in the line's batch."""
        sentences = tf.cast(tf.size(pipeline.sentences(inputs.lines).line), tf.float32)
        return Translations(inputs.lines[:, None], tf.fill([tf.size(inputs.lines), 1], sentences))

    def align(inputs, beam):
        found = translate(inputs, beam)
        return found, Alignment(found.lines, found.lines, {"words": found.scores[..., None]}, inputs.lines)

    pipeline = Pipeline.load([folder / "run"])
    pipeline.translate, pipeline.align = translate, align
    given = {"text": tf.constant(PADDED), "image": tf.constant([""] * 32), "features": tf.zeros([32, 14, 14, 1024])}
    with without_resnet():
        signatures = Signatures(pipeline, 3, "stand-in").functions()
    for signature in signatures.values():
        sentences = signature(*(given[spec.name] for spec in signature.structured_input_signature[0]))["score"].numpy()
        assert sentences[0] == 1 and min(sentences[1:]) >= 60


@pytest.mark.slow
def test_lines_in_several_batches_get_what_they_get_alone(folder, model):
    lines = [" ".join(ENGLISH), ENGLISH[0], "", ENGLISH[4], "Dogs. " * 9 + "a dog " * 30, ENGLISH[1]]
    photos = [photo.read_bytes() for photo in photos_of(folder)[:2]] + [b""] * 4
    with without_resnet():
        expected = Translator.load(folder / "run").n_best(lines, [photo or None for photo in photos], 1, batch_size=1)
    for name in ("serving_default", "with_attention"):
        found = model.signatures[name](text=tf.constant(lines), image=tf.constant(photos))
        assert [text.decode() for text in found["translation"].numpy()] == [each[0].text for each in expected]
        np.testing.assert_allclose(found["score"], [each[0].score for each in expected], atol=1e-3)
    for row in range(len(lines)):
        alone = model.signatures[name](text=tf.constant([lines[row]]), image=tf.constant([photos[row]]))
        for key in ("word_attention", "image_attention"):
            corner = found[key][row].numpy()[tuple(map(slice, alone[key].shape[1:]))]
            np.testing.assert_allclose(corner, alone[key][0], atol=1e-4)
            assert np.sum(found[key][row]) == pytest.approx(np.sum(corner), abs=1e-3)


@pytest.mark.slow
def test_a_gated_transformer_looks_only_at_a_photo_that_is_there(folder, model):
    photos = [photos_of(folder)[0].read_bytes(), b""]
    found = model.signatures["with_attention"](text=tf.constant(ENGLISH[:2]), image=tf.constant(photos))
    assert [text.decode() for text in found["translation"].numpy()] == GERMAN[:2]
    np.testing.assert_allclose(np.sum(found["image_attention"][:, :4], axis=(2, 3)), [[1] * 4, [0] * 4], atol=1e-4)


@pytest.mark.slow
def test_the_short_sentences_of_one_line_are_not_padded_to_its_long_one(folder, monkeypatch):
    translator, line = Translator.load(folder / "run"), "A dog runs. " * 20 + "a dog " * 15
    search, shapes = ensemble.search, []

    def noting(models, source, **options):
        shapes.append(source.ids.shape)
        return search(models, source, **options)

    monkeypatch.setattr(ensemble, "search", noting)
    monkeypatch.setattr(batches, "_BUDGET", 4e6)
    with without_graphs():
        assert translator.translate([line])[0].startswith(" ".join([GERMAN[0]] * 20))
    assert sum(rows for rows, _ in shapes) == 21 and max(shapes, key=lambda shape: shape[1])[0] < 10
