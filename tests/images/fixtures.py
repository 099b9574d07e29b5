"""Weights and pictures for tests that must not download anything."""

import base64
import io
import struct
import zlib
from pathlib import Path

import keras
import numpy as np
from PIL import ExifTags, Image

# 64×32, red on the left and blue on the right, to be shown after a quarter turn to the right.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAchtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAADRpbG9jAAAA"
    "AERAAAIAAQAAAAAB7AABAAAAAAAAAGoAAgAAAAACVgABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZl"
    "AgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAABB2lwcnAAAADmaXBjbwAAAHZodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH/"
    "/wNwAAADAJAAAAMAAAMAHroCQGEAAQAqQgEBA3AAAAMAkAAAAwAAAwAeoCCBBZbq5Ka5uAhoMCAAAAMDIAAAAwAhYgABAAZEAcFzwIkAAAATY29s"
    "cm5jbHgAAQANAAaAAAAAFGlzcGUAAAAAAAAAQAAAAEAAAAAoY2xhcAAAAEAAAAABAAAAIAAAAAEAAAAAAAAAAv///+AAAAACAAAAEHBpeGkAAAAA"
    "AwgICAAAAAlpcm90AwAAABlpcG1hAAAAAAAAAAEAAQaBAgMFhIYAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAJZtZGF0AAAAZigBrxOA+BDh"
    "p//8TSj/+nXPD9PMiYn/+tNSR/hUO//WicPySkWzrHl9nv8H4h1KpEq3xpK+HfM2sf+d4tvFAhneIy6JZXLEP+zlxMa+qdw77mN6fapRbf83mqG4"
    "xuGn3Gx6O58SuAAAAAZFeGlmAABNTQAqAAAACAABARIAAwAAAAEABgAAAAAAAA=="
)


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


def jpeg_with_a_malformed_tag(orientation: int) -> bytes:
    """Its resolution, which should be a fraction, is text."""
    resolution = struct.pack("<HHI4s", ExifTags.Base.XResolution, 2, 3, b"72")
    turn = struct.pack("<HHII", ExifTags.Base.Orientation, 3, 1, orientation)
    return encode(picture(), "JPEG", exif=b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + turn + resolution + bytes(4))
