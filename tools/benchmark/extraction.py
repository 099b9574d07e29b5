"""Times feature extraction from JPEG files to a float16 `.npy`, and prints one line of JSON.

`ours` is the product's `extract_to_file`. `plain` is Keras's ResNet-50, with its batch normalisation, under `predict`
on a `tf.data` pipeline. Both have the layers of timm/resnet50.a1_in1k and the same TensorFlow settings.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mmnmt_tf.runtime import start_tensorflow

WEIGHTS = "timm/resnet50.a1_in1k"
BATCH = 32  # The default of `predict`.

Job = Callable[[Sequence[Path], Path], None]


def plain_network() -> Any:
    """Keras's ResNet-50 up to conv4, with the strides where timm has them. Its weights do not affect the time."""
    import keras

    def move_stride(layer: Any) -> Any:
        config = layer.get_config()
        if layer.name.startswith(("conv3_block1", "conv4_block1")) and layer.name.endswith(("_1_conv", "_2_conv")):
            config["strides"] = 2 if layer.name.endswith("_2_conv") else 1
        return type(layer).from_config(config)

    whole = keras.applications.ResNet50(include_top=False, weights=None, input_shape=(224, 224, 3))
    cut = keras.Model(whole.input, whole.get_layer("conv4_block6_out").output)
    return keras.models.clone_model(cut, clone_function=move_stride)


def plain() -> Job:
    import keras
    import tensorflow as tf

    network = plain_network()

    def read(path: tf.Tensor) -> tf.Tensor:
        pixels = tf.io.decode_jpeg(tf.io.read_file(path), 3, dct_method="INTEGER_ACCURATE")
        return keras.applications.resnet.preprocess_input(tf.image.resize(pixels, (224, 224), antialias=True))

    def job(paths: Sequence[Path], out: Path) -> None:
        photos = tf.data.Dataset.from_tensor_slices([str(path) for path in paths]).map(read, tf.data.AUTOTUNE)
        np.save(out, network.predict(photos.batch(BATCH).prefetch(1), verbose=0).astype(np.float16))

    return job


def ours() -> Job:
    from unittest import mock

    from mmnmt_tf.images import extractor

    built = extractor.Extractor(WEIGHTS)

    def job(paths: Sequence[Path], out: Path) -> None:
        # The real path, with the network built beforehand as it is for `plain`.
        with mock.patch.object(extractor, "Extractor", return_value=built):
            extractor.extract_to_file(paths, out, WEIGHTS)

    return job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with JPEG files in images/")
    parser.add_argument("--photos", type=int, default=2048)
    parser.add_argument("--mode", choices=["ours", "plain"], default="ours")
    arguments = parser.parse_args()
    paths = sorted((arguments.data / "images").glob("*.jpg"))[: arguments.photos]
    if not 0 < arguments.photos <= len(paths):
        parser.error(f"--photos is {arguments.photos}, and {len(paths)} were found in {arguments.data / 'images'}")

    with tempfile.TemporaryDirectory() as folder:
        start_tensorflow()
        job = ours() if arguments.mode == "ours" else plain()
        # One photo over a batch makes `predict` trace for any batch size.
        job(paths[: BATCH + 1], Path(folder, "warm.npy"))
        warm = time.perf_counter()
        job(paths, Path(folder, "features.npy"))
        rate = len(paths) / (time.perf_counter() - warm)
    print(json.dumps({"rate": rate}))


if __name__ == "__main__":
    main()
