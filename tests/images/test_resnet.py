from pathlib import Path
from unittest import mock

import huggingface_hub.constants
import keras
import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from keras.src.applications import resnet as keras_resnet

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.encoders import sources, weights_fingerprint
from mmnmt_tf.images.encoders.resnet import load_resnet
from mmnmt_tf.images.extractor import Extractor
from mmnmt_tf.images.graph import decode_photo
from mmnmt_tf.pretrained.checkpoints import PINNED
from tests.images import oracles
from tests.images.fixtures import encode, picture

TIMM = "timm/resnet50.a1_in1k"
PICTURES = [picture(seed, 224, 224) for seed in range(2)]
PIXELS = np.stack(PICTURES).astype(np.float32)


def distance(maps, expected):
    maps, expected = np.asarray(maps, np.float64), np.asarray(expected, np.float64)
    return np.linalg.norm(maps - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module")
def network(keras_weights):
    with mock.patch.object(keras.utils, "get_file", return_value=keras_weights):
        return load_resnet("imagenet")


def test_timm_weights_give_the_reference_maps(multi30k):
    path = multi30k.parent / "reference" / "resnet50_conv4.npz"
    if not path.exists():
        pytest.skip(f"needs {path}")
    reference = np.load(path)
    maps = Extractor(TIMM).features([multi30k / "images" / name for name in reference["names"]])
    assert distance(maps, reference["maps"]) < 0.01


def test_random_weights_in_timms_layout_give_the_oracles_maps(tmp_path, monkeypatch):
    weights, file = oracles.random_timm_resnet(), tmp_path / "model.safetensors"
    safetensors.numpy.save_file(weights, file)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, revision: str(file))
    expected = [oracles.timm_resnet(weights, photo) for photo in PIXELS]
    assert distance(*expected) > 0.05
    assert distance(load_resnet(TIMM)(PIXELS), expected) < 1e-5


def test_imagenet_weights_give_the_maps_of_the_keras_application(network, keras_weights):
    whole = keras.applications.ResNet50(include_top=False, weights=keras_weights)
    cut = keras.Model(whole.input, whole.get_layer("conv4_block6_out").output)
    expected = cut(keras.applications.resnet.preprocess_input(PIXELS.copy())).numpy()
    assert 0.1 < expected.std() < 10
    assert distance(expected[0], expected[1]) > 0.1
    assert distance(network(PIXELS), expected) < 1e-4


def test_imagenet_is_the_file_that_keras_uses(keras_weights):
    with mock.patch.object(keras.utils, "get_file", return_value=keras_weights) as get_file:
        assert weights_fingerprint("imagenet") == weights_fingerprint(keras_weights)
    name, url = get_file.call_args.args
    assert url == keras_resnet.BASE_WEIGHTS_PATH + name
    assert get_file.call_args.kwargs["file_hash"] == keras_resnet.WEIGHTS_HASHES["resnet50"][1]


@pytest.mark.slow
def test_a_saved_model_goes_from_bytes_to_the_same_maps(network, tmp_path):
    def maps(files):
        return network(tf.map_fn(decode_photo, files, fn_output_signature=tf.float32))

    archive = keras.export.ExportArchive()
    archive.add_endpoint("maps", maps, input_signature=[tf.TensorSpec((None,), tf.string)])
    archive.write_out(str(tmp_path), verbose=False)
    loaded = tf.saved_model.load(tmp_path)
    assert distance(loaded.maps([encode(image, "PNG") for image in PICTURES]), network(PIXELS)) < 1e-5
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 80,000,000"):
        loaded.maps([b"GIF89a\xff\xff\xff\xff"])


@pytest.mark.parametrize(("weights", "other"), [("imagenet", TIMM), (TIMM, "imagenet")])
def test_a_failed_download_names_the_other_source(weights, other, tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with (
        mock.patch.object(keras.utils, "get_file", side_effect=Exception("no route")) as from_keras,
        mock.patch.object(huggingface_hub, "hf_hub_download", side_effect=OSError("no route")) as from_hub,
        pytest.raises(InputError, match=f"(?s)no route.*images.weights={other}"),
    ):
        load_resnet(weights)
    assert from_keras.call_count + from_hub.call_count == 1


def test_downloaded_weights_are_found_without_the_hub(tmp_path, monkeypatch):
    copy = tmp_path / f"models--{TIMM.replace('/', '--')}" / "snapshots" / PINNED[TIMM].revision / "model.safetensors"
    copy.parent.mkdir(parents=True)
    copy.touch()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with mock.patch.object(huggingface_hub, "hf_hub_download", side_effect=OSError("no route")):
        assert sources.weights_file(TIMM) == copy


def test_other_weights_are_refused(tmp_path):
    path = tmp_path / "other.weights.h5"
    with pytest.raises(InputError, match="No ResNet weights at"):
        load_resnet(str(path))
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)]).save_weights(path)
    with pytest.raises(InputError, match=r"other\.weights\.h5 does not hold"):
        load_resnet(str(path))


def test_the_fingerprint_follows_the_content(tmp_path):
    def fingerprint(name, content):
        Path(tmp_path, name).write_bytes(content)
        return weights_fingerprint(str(tmp_path / name))

    assert fingerprint("a.h5", b"1") == fingerprint("b.h5", b"1") != fingerprint("a.h5", b"2")
