"""Finds ResNet-50's pretrained weights and brings both sources into one form."""

import hashlib
import sys
import tempfile
import warnings
import zipfile
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import keras
import numpy as np
import safetensors.numpy

from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import user_path

IMAGENET = "imagenet"
TIMM = "timm/resnet50.a1_in1k"
BLOCKS = (3, 4, 6)  # In each stage up to conv4.

# Pinned, so that the name always means the same numbers and a cached copy needs no network.
_TIMM_REVISION = "767268603ca0cb0bfe326fa87277f19c419566ef"
# The file of keras.applications.ResNet50(include_top=False), which Keras offers no public way to locate.
_KERAS_FILE = "resnet50_weights_tf_dim_ordering_tf_kernels_notop.h5"
_KERAS_URL = f"https://storage.googleapis.com/tensorflow/keras-applications/resnet/{_KERAS_FILE}"
_KERAS_MD5 = "4d473c1dd8becc155b73f8504c6f6626"


class Conv(NamedTuple):
    """A convolution with the batch normalisation after it folded in."""

    kernel: np.ndarray  # (height, width, in, out)
    bias: np.ndarray  # (out,)
    stride: int


class Bottleneck(NamedTuple):
    reduce: Conv
    spatial: Conv
    expand: Conv
    shortcut: Conv | None


@dataclass(frozen=True)
class Parameters:
    """The stem reads (RGB - mean) / deviation, with RGB in 0..255."""

    mean: np.ndarray
    deviation: np.ndarray
    stem: Conv
    blocks: list[Bottleneck]


def weights_fingerprint(weights: str) -> str:
    """A hash of the weights file's bytes, whatever it is called and wherever it is."""
    with weights_file(weights).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def weights_file(weights: str) -> Path:
    """The local file for `imagenet`, `timm/resnet50.a1_in1k` or a path. Downloads it if need be."""
    if weights in (IMAGENET, TIMM):
        return _download(weights)
    path = user_path(weights)
    if not path.is_file():
        raise InputError(f"No ResNet weights at {path}. Use {IMAGENET}, {TIMM} or the path of a Keras weights file.")
    return path


def read_parameters(weights: str) -> Parameters:
    path = weights_file(weights)
    return _read_timm(path) if weights == TIMM else _read_keras(path)


def _download(weights: str) -> Path:
    try:
        if weights == TIMM:
            return Path(huggingface_hub.hf_hub_download(TIMM, "model.safetensors", revision=_TIMM_REVISION))
        with redirect_stdout(sys.stderr):  # Keras draws its progress bar among the results.
            return Path(keras.utils.get_file(_KERAS_FILE, _KERAS_URL, cache_subdir="models", file_hash=_KERAS_MD5))
    except Exception as error:  # Keras raises a bare Exception.
        other = IMAGENET if weights == TIMM else TIMM
        raise InputError(
            f"Could not download the ResNet weights {weights}: {error}\n"
            f"Try again, or for a new run use the other source (--set images.weights={other}; --weights {other} "
            "for `mmnmt extract`) or the path of a Keras ResNet-50 weights file."
        ) from error


def _fold(kernel: np.ndarray, bias: np.ndarray | float, norm: list[np.ndarray], epsilon: float, stride: int) -> Conv:
    gamma, beta, mean, variance = (values.astype(np.float64) for values in norm)
    scale = gamma / np.sqrt(variance + epsilon)
    return Conv((kernel * scale).astype(np.float32), ((bias - mean) * scale + beta).astype(np.float32), stride)


def _read_timm(path: Path) -> Parameters:
    tensors = safetensors.numpy.load_file(path)

    def conv(name: str, norm: str, stride: int = 1) -> Conv:
        statistics = [tensors[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
        return _fold(tensors[f"{name}.weight"].transpose(2, 3, 1, 0), 0.0, statistics, 1e-5, stride)

    def block(stage: int, index: int) -> Bottleneck:
        name = f"layer{stage + 1}.{index}"
        stride = 2 if stage > 0 and index == 0 else 1
        return Bottleneck(
            conv(f"{name}.conv1", f"{name}.bn1"),
            conv(f"{name}.conv2", f"{name}.bn2", stride),  # "v1.5": Keras's network strides one layer earlier.
            conv(f"{name}.conv3", f"{name}.bn3"),
            conv(f"{name}.downsample.0", f"{name}.downsample.1", stride) if index == 0 else None,
        )

    return Parameters(
        mean=255 * np.array([0.485, 0.456, 0.406], np.float32),
        deviation=255 * np.array([0.229, 0.224, 0.225], np.float32),
        stem=conv("conv1", "bn1", 2),
        blocks=[block(stage, index) for stage, count in enumerate(BLOCKS) for index in range(count)],
    )


def _read_keras(path: Path) -> Parameters:
    network = keras.applications.ResNet50(include_top=False, weights=None)
    try:
        # Another model's file draws a hundred warnings before the error.
        with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
            if path.name == "resnet.h5" and zipfile.is_zipfile(path):
                # Runs of format 1 gave their copy of a .keras file this name, and Keras goes by the ending.
                link = Path(folder, "resnet.keras")
                link.symlink_to(path.absolute())
                network.load_weights(link)
            else:
                network.load_weights(path)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} does not hold the weights of keras.applications.ResNet50(include_top=False). "
            f"Name such a .h5, .weights.h5 or .keras file, or use {IMAGENET} or {TIMM}."
        ) from error

    def conv(name: str) -> Conv:
        layer, norm = network.get_layer(f"{name}_conv"), network.get_layer(f"{name}_bn")
        kernel, bias = layer.get_weights()
        return _fold(kernel, bias, norm.get_weights(), norm.epsilon, layer.strides[0])

    def block(stage: int, index: int) -> Bottleneck:
        name = f"conv{stage + 2}_block{index + 1}"
        return Bottleneck(
            conv(f"{name}_1"), conv(f"{name}_2"), conv(f"{name}_3"), conv(f"{name}_0") if index == 0 else None
        )

    # Keras's preprocess_input turns RGB into BGR; reversing the first kernel does the same for nothing.
    stem = conv("conv1")
    return Parameters(
        mean=np.array([123.68, 116.779, 103.939], np.float32),
        deviation=np.ones(3, np.float32),
        stem=stem._replace(kernel=stem.kernel[:, :, ::-1].copy()),
        blocks=[block(stage, index) for stage, count in enumerate(BLOCKS) for index in range(count)],
    )
