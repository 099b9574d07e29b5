"""Finds an encoder's weights: a file of the user's, or a download by name."""

import hashlib
import sys
from contextlib import redirect_stdout
from pathlib import Path

import huggingface_hub
import keras

from mmnmt_tf.config.schema import IMAGENET, SIGLIP_POOLED_WEIGHTS, SIGLIP_WEIGHTS, TIMM, WEIGHT_SOURCES
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cached, digest, file_stamp, user_path

# Pinned, so that a name always means the same numbers and a cached copy needs no network.
_REVISIONS = {
    TIMM: "767268603ca0cb0bfe326fa87277f19c419566ef",
    SIGLIP_WEIGHTS: "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
}
_HUB_FILE = "model.safetensors"
# The file of keras.applications.ResNet50(include_top=False), which Keras offers no public way to locate.
_KERAS_FILE = "resnet50_weights_tf_dim_ordering_tf_kernels_notop.h5"
_KERAS_URL = f"https://storage.googleapis.com/tensorflow/keras-applications/resnet/{_KERAS_FILE}"
_KERAS_MD5 = "4d473c1dd8becc155b73f8504c6f6626"


def weights_fingerprint(weights: str) -> str:
    """A hash of the weights file's bytes, whatever it is called and wherever it is."""
    path = weights_file(weights)

    def compute() -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    fingerprint = cached("fingerprints", ("weights", file_stamp(path)), compute)[:24]
    return digest(fingerprint, "pooled") if weights == SIGLIP_POOLED_WEIGHTS else fingerprint


def weights_file(weights: str) -> Path:
    """The local file for a value of `images.weights`. Downloads it if need be."""
    if weights in WEIGHT_SOURCES:
        return _download(weights.removesuffix(":pooled"))
    path = user_path(weights)
    if not path.is_file():
        raise InputError(
            f"No ResNet weights at {path}. Name a Keras weights file, or one of: {', '.join(WEIGHT_SOURCES)}."
        )
    return path


def _download(weights: str) -> Path:
    try:
        if weights in _REVISIONS:
            return _from_hub(weights)
        with redirect_stdout(sys.stderr):  # Keras draws its progress bar among the results.
            return Path(keras.utils.get_file(_KERAS_FILE, _KERAS_URL, cache_subdir="models", file_hash=_KERAS_MD5))
    except Exception as error:  # Keras raises a bare Exception.
        other = IMAGENET if weights == TIMM else TIMM
        raise InputError(
            f"Could not download the weights {weights}: {error}\n"
            f"Try again, or for a new run use another source (--set images.weights={other}; --weights {other} "
            "for `mmnmt extract`) or the path of a Keras ResNet-50 weights file."
        ) from error


def _from_hub(name: str) -> Path:
    # Even for a file that it has, `hf_hub_download` may first ask the Hub for something else.
    copy = huggingface_hub.try_to_load_from_cache(name, _HUB_FILE, revision=_REVISIONS[name])
    if isinstance(copy, str):
        return Path(copy)
    return Path(huggingface_hub.hf_hub_download(name, _HUB_FILE, revision=_REVISIONS[name]))
