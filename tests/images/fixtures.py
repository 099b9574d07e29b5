"""Weights and pictures for tests that must not download anything."""

import io
import struct
import zlib
from pathlib import Path

import keras
import numpy as np
from PIL import ExifTags, Image


def random_resnet_weights(path: Path, seed: int = 0) -> Path:
    """Write a Keras ResNet-50 weights file whose maps are of order 1 and depend on the photo; return its path.

    `path` is a folder, or a name ending in `.weights.h5`. It takes a few seconds, so call it once a session.
    """
    if not path.name.endswith(".weights.h5"):
        path = path / "resnet50.weights.h5"
    random = np.random.default_rng(seed)
    network = keras.applications.ResNet50(include_top=False, weights=None)
    for layer in network.layers:
        if isinstance(layer, keras.layers.Conv2D):
            shape = tuple(layer.kernel.shape)
            # He's scale keeps the size from layer to layer; the first layer also takes pixels down to order 1.
            scale = (2 / np.prod(shape[:3])) ** 0.5 / (64 if layer.name == "conv1_conv" else 1)
            layer.set_weights([scale * random.standard_normal(shape, np.float32), random.normal(0, 0.05, shape[3])])
        elif isinstance(layer, keras.layers.BatchNormalization):
            # No statistic is left at its default, so that a mistake in any of them shows.
            gamma, variance = random.uniform(0.8, 1.2, (2, *layer.gamma.shape))
            beta, mean = random.normal(0, 0.05, (2, *layer.gamma.shape))
            layer.set_weights([gamma * (0.2 if layer.name.endswith("_3_bn") else 1), beta, mean, variance])
    path.parent.mkdir(parents=True, exist_ok=True)
    network.save_weights(path)
    return path


def picture(seed: int = 0, width: int = 60, height: int = 44) -> Image.Image:
    """Smooth random colours with no symmetry."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 5, 3), np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)


def encode(image: Image.Image, kind: str, **options) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def exif(orientation: int, endian: str = "<") -> Image.Exif:
    tags = Image.Exif()
    tags.endian = endian
    tags[ExifTags.Base.Make] = "A camera"
    tags[ExifTags.Base.Orientation] = orientation
    return tags


def png_claiming(width: int, height: int) -> bytes:
    """A small PNG whose header states another size."""
    png = encode(picture(), "PNG")
    chunk = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]
