"""A run knows the shape and the origin of its features, and refuses others."""

import base64
import json

import numpy as np
import pytest
from fastapi.testclient import TestClient

from mmnmt_tf import InputError, Translator
from mmnmt_tf.images.spec import Origin
from mmnmt_tf.images.store import origin_note
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.serving.server import create_app
from tests.corpora import (
    ENGLISH,
    GERMAN,
    features,
    output,
    refusal,
    small_features,
    train,
    train_arguments,
    write_corpus,
)
from tests.images.fixtures import encode, picture

TIMM = "timm/resnet50.a1_in1k"


def save(path, array, origin=None):
    np.save(path, array)
    path.write_bytes(path.read_bytes() + (origin_note(origin) if origin else b""))
    return path


def test_features_of_other_weights_are_refused(photo_run, tmp_path):
    other = save(tmp_path / "other.npy", features(1), Origin(TIMM, "0" * 24))
    assert f"made by the weights {TIMM}" in refusal("translate", photo_run, "--features", other, "--text", "A dog.")


def test_the_splits_and_the_named_weights_must_agree_with_the_features(resnet_weights, tmp_path):
    config, run = write_corpus(tmp_path, "attention_sum"), tmp_path / "run"
    save(tmp_path / "maps.npy", features(), Origin(TIMM, "0" * 24))
    other = save(tmp_path / "other.npy", features(), Origin("imagenet", "1" * 24))
    pooled = save(tmp_path / "pooled.npy", features()[:, 0, 0])
    for settings, expected in [
        (f"data.val.features={other}", "other.npy was made by the weights imagenet"),
        (f"data.test.features={pooled}", "pooled.npy has features of shape (1, 1, 1024)"),
        (f"images.weights={resnet_weights}", "Name the weights that made it"),
    ]:
        assert expected in refusal(*train_arguments(config, run, settings))
    train(config, run, "train.max_steps=1")
    assert RunFolder(run).image_weights() == TIMM, "the file says which weights read photos"


@pytest.mark.slow
def test_features_of_unknown_origin_refuse_photos_until_the_weights_are_named(resnet_weights, tmp_path):
    config, photo = write_corpus(tmp_path, "attention_sum"), tmp_path / "photo.png"
    run = train(config, tmp_path / "run", "train.max_steps=2")
    picture().save(photo)
    arguments = "translate", run, "--text", ENGLISH[0], "--image", photo
    assert "unknown origin" in refusal(*arguments)
    model = (run / "model.safetensors").read_bytes()
    output("train", "--resume", run, "--set", f"images.weights={resnet_weights}")
    train(config, run, "train.max_steps=2 decode.beam=2")  # which must not forget them
    assert output(*arguments).strip() and (run / "model.safetensors").read_bytes() == model


@pytest.mark.slow
def test_another_grid_and_width_from_training_to_the_server(tmp_path):
    config, small = write_corpus(tmp_path, "pre_attention", maps=small_features), small_features()
    run = train(config, tmp_path / "run")
    assert json.loads((run / "run.json").read_bytes())["features"] == {
        "encoder": "unknown",
        "grid": [2, 3],
        "width": 40,
    }
    translator = Translator.load(run)
    assert translator.translate(ENGLISH, small) == [line.lower() for line in GERMAN]
    with pytest.raises(InputError, match=r"\(14, 14, 1024\), but .* was trained on \(2, 3, 40\)"):
        translator.translate(ENGLISH, features())

    output("export", run, "--out", tmp_path / "export")
    with TestClient(create_app(tmp_path / "export")) as client:

        def ask(signature, **inputs):
            body = {"signature_name": signature, "instances": [{"text": ENGLISH[0], **inputs}]}
            return client.post("/v1/models/mmnmt:predict", json=body).json()

        assert ask("from_features", features=small[0].tolist())["predictions"][0]["translation"] == "ein hund rennt."
        photo = {"b64": base64.b64encode(encode(picture(), "PNG")).decode()}
        for signature in ("serving_default", "with_attention"):
            assert "unknown origin" in ask(signature, image=photo)["error"] == ask(signature)["error"]
