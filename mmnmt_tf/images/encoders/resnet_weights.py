"""Brings ResNet-50's pretrained weights from both sources into one form."""

import tempfile
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import safetensors.numpy

from mmnmt_tf.config.schema import IMAGENET, TIMM
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.encoders.sources import weights_file

BLOCKS = (3, 4, 6)  # In each stage up to conv4.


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


def read_parameters(weights: str) -> Parameters:
    path = weights_file(weights)
    return _read_timm(path) if weights == TIMM else _read_keras(path)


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
