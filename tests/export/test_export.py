import base64
import json
import resource
import subprocess
import sys
import weakref
from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
from fastapi.testclient import TestClient
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from mmnmt_tf import Translator
from mmnmt_tf.export.signatures import Signatures
from mmnmt_tf.serving.server import create_app
from tests.corpora import ENGLISH, GERMAN, output, photos_of, refusal, train, write_corpus
from tests.export.exports import without_resnet
from tests.images.fixtures import HEIC, encode, exif, jpeg_with_a_malformed_tag, picture

pytestmark = pytest.mark.slow

SENTENCES = [*ENGLISH[:2], 'A "white" dog, 3.5 m away, isn\'t red!', "", "Zoë\u00a0si\u00adngs <unk> İz"]
ONLY_TENSORFLOW = """
import json, sys
import tensorflow as tf, tensorflow_text
model, texts, *files = sys.argv[1:]
loaded = tf.saved_model.load(model)
result = loaded.signatures["serving_default"](text=tf.constant(json.loads(texts)), image=tf.stack([tf.io.read_file(f) for f in files]))
assert not any(name.startswith(("mmnmt", "sacremoses")) for name in sys.modules)
print(json.dumps([[text.decode() for text in result["translation"].numpy()], result["score"].numpy().tolist()]))
"""  # noqa: E501


def expected(translator, sentences, images=None):
    texts, scores = zip(*(found[0] for found in translator.n_best(sentences, images, 1)), strict=True)
    return [list(texts), pytest.approx(list(scores), abs=1e-3)]


def called(signature, **inputs):
    result = signature(**{name: tf.constant(value, tf.string) for name, value in inputs.items()})
    return [[text.decode() for text in result["translation"].numpy()], result["score"].numpy().tolist()]


@pytest.fixture(scope="module")
def export(shared, photo_run, text_run):
    """An ensemble of a pre-attention model and a text-only one."""
    return shared("export", lambda folder: output("export", photo_run, text_run, "--out", folder))


@pytest.fixture(scope="module")
def translator(photo_run, text_run):
    return Translator.load(photo_run, text_run)


@pytest.fixture(scope="module")
def served(export):
    """A client, and the SavedModel that its server has loaded."""
    load, loaded = tf.saved_model.load, []
    with mock.patch("tensorflow.saved_model.load", lambda folder: loaded.append(load(folder)) or loaded[0]):
        app = create_app(export)
    with TestClient(app) as client:
        yield client, loaded[0]


def test_a_process_with_only_tensorflow_translates_as_the_runs_do(export, translator, tmp_path):
    photos = [
        encode(picture(1, 640, 480), "JPEG", exif=exif(6)),
        encode(picture(2, 31, 300), "PNG"),
        encode(picture(3, 224, 224), "JPEG", progressive=True),
        encode(picture(4), "BMP"),
        encode(picture(5), "WEBP"),
    ]
    files = [tmp_path / str(index) for index in range(len(photos))]
    for file, photo in zip(files, photos, strict=True):
        file.write_bytes(photo)
    command = [sys.executable, "-c", ONLY_TENSORFLOW, export / "1", json.dumps(SENTENCES), *files]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == expected(translator, SENTENCES, photos)


def test_the_server_on_a_real_export(served, photo_run):
    photo = {"b64": base64.b64encode(photos_of(photo_run.parent)[0].read_bytes()).decode()}

    def ask(*texts, signature="with_attention"):
        body = {"signature_name": signature, "instances": [{"text": text, "image": photo} for text in texts]}
        return served[0].post("/v1/models/mmnmt:predict", json=body)

    too_long = ask("a " * 251, signature="serving_default")
    assert too_long.status_code == 400 and too_long.json()["error"].startswith("A sentence is over the limit of 250")
    dog, blank = ask(ENGLISH[0], "").json()["predictions"]
    assert (dog["translation"], blank["translation"]) == ("ein hund rennt.", "")
    assert (dog["source_tokens"], dog["target_tokens"]) == (
        ["a", "dog", "runs", ".", "</s>"],
        ["ein", "hund", "rennt", "."],
    )
    for name, shape in [("word_attention", (4, 5)), ("image_attention", (4, 14, 14))]:
        assert np.shape(dog[name]) == shape and not np.any(blank[name])
        np.testing.assert_allclose(np.reshape(dog[name], (4, -1)).sum(axis=1), 1, atol=1e-4)
    assert np.sum(dog["pre_attention"]) == pytest.approx(1, abs=1e-4)


def fields(message, number):
    return [field.data for field in UnknownFieldSet(Empty.FromString(message)) if field.field_number == number]


def test_warm_up_requests_are_prediction_logs_that_run(export, served):
    (_, model), replayed = served, set()
    for record in tf.data.TFRecordDataset(str(export / "1/assets.extra/tf_serving_warmup_requests")):
        (request,) = fields(*fields(record.numpy(), 6), 1)
        name = fields(*fields(request, 1), 3)[0].decode()
        types = {"features": tf.float32, "text": tf.string, "image": tf.string}
        entries = {fields(entry, 1)[0].decode(): fields(entry, 2)[0] for entry in fields(request, 2)}
        outputs = model.signatures[name](**{key: tf.io.parse_tensor(data, types[key]) for key, data in entries.items()})
        assert outputs["translation"][0] != ""
        replayed.add(name)
    assert replayed == {"serving_default", "with_attention", "from_features"}

    translate = model.signatures["serving_default"]
    assert called(translate, text=[], image=[]) == [[], []]
    for images, cause in [([b""], "image is missing"), ([b"<html>"], "broken"), ([], "one picture for each")]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
            called(translate, text=["A dog."], image=images)
    for maps in (np.full((1, 14, 14, 1024), np.nan, "float32"), np.ones((1, 1024, 14, 14), "float32")):
        with pytest.raises((tf.errors.InvalidArgumentError, TypeError)):
            model.signatures["from_features"](text=tf.constant(["A dog."]), features=tf.constant(maps))


@without_resnet()
def test_a_cased_subword_model_with_an_optional_photo_is_never_in_memory_twice(masked_run, tmp_path, monkeypatch):
    functions, load, weights, loaded = Signatures.functions, tf.saved_model.load, [], []

    def noting_the_weights(signatures):
        weights.extend(weakref.ref(weight.value) for weight in signatures.pipeline.models[0].weights)
        return functions(signatures)

    def once_they_are_gone(folder):
        assert weights and all(weight() is None for weight in weights)
        loaded.append(load(folder))
        return loaded[0]

    monkeypatch.setattr(Signatures, "functions", noting_the_weights)
    monkeypatch.setattr(tf.saved_model, "load", once_they_are_gone)
    output("export", masked_run, "--out", tmp_path)
    (model,) = loaded
    photos = [None, None, *(path.read_bytes() for path in photos_of(masked_run.parent)[:3])]
    found = called(model.signatures["serving_default"], text=SENTENCES, image=[photo or b"" for photo in photos])
    assert found == expected(Translator.load(masked_run), SENTENCES, photos) and found[0][:2] == GERMAN[:2]
    with pytest.raises(tf.errors.InvalidArgumentError, match="1,000 subword pieces"):
        called(model.signatures["serving_default"], text=["ab" * 2500], image=[b""])


def test_a_text_model_with_word_lists_takes_text_alone_and_each_export_is_a_new_version(tmp_path):
    settings = (
        "text.min_count=2 decode.unknown=dictionary decode.shortlist=3 data.hide_words=colours train.max_steps=40"
    )
    run, out = train(write_corpus(tmp_path), tmp_path / "run", settings), tmp_path / "export"
    (out / "7").mkdir(parents=True)
    (out / ".partial.killed" / "model").mkdir(parents=True)
    assert output("export", run, "--out", out) == f"{out / '8'}\n"
    assert not list(out.glob(".partial*"))
    model = tf.saved_model.load(str(out / "8"))
    assert set(model.signatures) == {"serving_default", "with_attention"}
    found = called(model.signatures["serving_default"], text=SENTENCES)
    assert found == expected(Translator.load(run), SENTENCES) and "<unk>" not in str(found)


def echo(text):
    """A graph that is quick to save, with a constant that makes it larger than a tiny run's weights."""
    return {"translation": text, "score": tf.gather(tf.constant(np.arange(99_999.0)), tf.strings.length(text))}


@pytest.fixture
def wrong_graph(monkeypatch):
    traced = tf.function(echo, autograph=False).get_concrete_function(tf.TensorSpec([None], tf.string))
    monkeypatch.setattr("mmnmt_tf.export.signatures.Signatures.functions", lambda self: {"serving_default": traced})


def test_an_export_that_differs_from_its_run_never_appears(text_run, tmp_path, wrong_graph):
    assert "serving_default gave" in refusal("export", text_run, "--out", tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


@pytest.mark.parametrize("limit", [1000, 200_000])
def test_a_full_disk_is_named_and_leaves_nothing(text_run, tmp_path, wrong_graph, limit):
    """A limit on the size of files stands in for it. The weights are written first, and then the larger graph."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        message = refusal("export", text_run, "--out", tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "disk is full" in message and {path.name for path in tmp_path.iterdir()} <= {".lock"}


def test_the_server_reads_every_photo_as_the_command_line_does(served, translator):
    photos = [
        HEIC,
        jpeg_with_a_malformed_tag(6),
        encode(picture(1), "AVIF"),
        encode(picture(4).quantize(8), "GIF", transparency=2),
        encode(picture(2), "TIFF", exif=exif(8)),
        encode(picture(3).convert("P"), "BMP"),
    ]
    sentences = [*SENTENCES, ENGLISH[2]]
    rows = [
        {"text": text, "image": {"b64": base64.b64encode(photo).decode()}}
        for text, photo in zip(sentences, photos, strict=True)
    ]
    found = served[0].post("/v1/models/mmnmt:predict", json={"instances": rows}).json()["predictions"]
    assert [[row[key] for row in found] for key in ("translation", "score")] == expected(translator, sentences, photos)
