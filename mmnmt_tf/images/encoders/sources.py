"""Finds an encoder's weights: a file of the user's, or a download by name."""

import sys
from contextlib import redirect_stdout
from pathlib import Path

import keras

from mmnmt_tf.config.schema import IMAGENET, SIGLIP_POOLED_WEIGHTS, TIMM, WEIGHT_SOURCES
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.checkpoints import WEIGHTS, fingerprint, model_file
from mmnmt_tf.storage import digest, user_path

# The file of keras.applications.ResNet50(include_top=False), which Keras offers no public way to locate.
_KERAS_FILE = "resnet50_weights_tf_dim_ordering_tf_kernels_notop.h5"
_KERAS_URL = f"https://storage.googleapis.com/tensorflow/keras-applications/resnet/{_KERAS_FILE}"
_KERAS_MD5 = "4d473c1dd8becc155b73f8504c6f6626"


def weights_fingerprint(weights: str) -> str:
    """A hash of the weights file's bytes, whatever it is called and wherever it is."""
    of_file = fingerprint(weights_file(weights))
    return digest(of_file, "pooled") if weights == SIGLIP_POOLED_WEIGHTS else of_file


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
        if weights != IMAGENET:
            return model_file(weights, WEIGHTS)
        with redirect_stdout(sys.stderr):  # Keras draws its progress bar among the results.
            return Path(keras.utils.get_file(_KERAS_FILE, _KERAS_URL, cache_subdir="models", file_hash=_KERAS_MD5))
    except Exception as error:  # Keras raises a bare Exception.
        cause = error if isinstance(error, InputError) else f"Could not download {weights}: {error}. Try again."
        other = IMAGENET if weights == TIMM else TIMM
        raise InputError(
            f"{cause}\nA new run can also use another source (--set images.weights={other}; --weights {other} "
            "for `mmnmt extract`) or the path of a Keras ResNet-50 weights file."
        ) from error
