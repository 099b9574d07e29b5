"""Turns photos into features, in memory or in a file."""

import errno
import glob
import io
import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from filelock import FileLock, Timeout
from tqdm import tqdm

from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.encoders import load_encoder, weights_fingerprint
from mmnmt_tf.images.graph import resize
from mmnmt_tf.images.photos import Photo, load_photo, photo_fingerprint
from mmnmt_tf.images.spec import FeatureSpec, Origin, spec_of_weights
from mmnmt_tf.images.store import origin_note
from mmnmt_tf.runtime import two_at_a_time
from mmnmt_tf.storage import digest, move_into_place

# Raise this with any change to decoding, resizing or the network that moves the features.
FORMAT_VERSION = 1


class Extractor:
    """Photos in, float16 features out. `weights` is a value of `images.weights`."""

    def __init__(self, weights: str) -> None:
        self.network = load_encoder(weights)
        self._resize = tf.function(resize, input_signature=[tf.TensorSpec((None, None, 3), tf.uint8)], autograph=False)

    def features(self, photos: Sequence[Photo]) -> np.ndarray:
        """float16 (N, rows, columns, width)."""
        return np.concatenate([np.empty((0, *self.network.spec.shape), np.float16), *self.stream(photos)])

    def stream(self, photos: Sequence[Photo]) -> Iterator[np.ndarray]:
        """The features in order, a few at a time."""
        size = self.network.batch_size
        batches = (photos[start : start + size] for start in range(0, len(photos), size))
        pixels = (tf.stack([self._resize(load_photo(photo)) for photo in batch]) for batch in batches)
        return two_at_a_time(self._run, pixels)

    def _run(self, pixels: tf.Tensor) -> np.ndarray:
        return tf.cast(self.network.forward(pixels), tf.float16).numpy()


def extract_to_file(paths: Sequence[Path], out: Path, weights: str) -> None:
    """Write the photos' features as a float16 `.npy`. `out` appears only when whole; a stopped call resumes."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file for the features, such as {out / 'features.npy'}.")
    key = digest(FORMAT_VERSION, weights_fingerprint(weights), [photo_fingerprint(path) for path in paths])
    out.parent.mkdir(parents=True, exist_ok=True)
    with only_writer(out):
        _write(paths, out, weights, key)


def progress_bar(total: int, initial: int = 0) -> tqdm:
    pause = 1 if sys.stderr.isatty() else 30  # a log file keeps every redrawing of the bar
    return tqdm(desc="Extracting features", total=total, initial=initial, unit="photo", mininterval=pause)


@contextmanager
def only_writer(out: Path) -> Iterator[None]:
    path = out.with_name(f".{out.name}.lock")
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another process that is writing {out}", file=sys.stderr)
        lock.acquire()
    try:
        yield
        path.unlink(missing_ok=True)  # Leave nothing beside the finished file.
    finally:
        lock.release()


def _write(paths: Sequence[Path], out: Path, weights: str, key: str) -> None:
    """Append to a partial file, whose name says what it is for and whose length says how far it got."""
    partial = out.with_name(f".{out.name}.{key}.partial")
    for other in out.parent.glob(f".{glob.escape(out.name)}.{'?' * len(key)}.partial"):
        if other != partial:
            other.unlink()
    spec = spec_of_weights(weights)
    header, row_bytes = _header(len(paths), spec), 2 * math.prod(spec.shape)
    partial.touch()
    done = max(0, partial.stat().st_size - len(header)) // row_bytes
    check_space(out, (len(paths) - done) * row_bytes)
    extractor = Extractor(weights)
    done -= done % extractor.network.batch_size  # The same batches as without the stop, and so the same bits.
    # Plain writes: through a memory map, a full disk would kill the process with SIGBUS.
    with partial.open("r+b") as file, progress_bar(len(paths), initial=done) as progress:
        file.write(header)
        file.seek(len(header) + done * row_bytes)
        file.truncate()
        for features in extractor.stream(paths[done:]):
            file.write(features.tobytes())
            progress.update(len(features))
        name = weights if weights in WEIGHT_SOURCES else Path(weights).name
        file.write(origin_note(Origin(name, weights_fingerprint(weights))))
    move_into_place(partial, out)


def _header(rows: int, spec: FeatureSpec) -> bytes:
    header = io.BytesIO()
    fields = {"descr": np.dtype(np.float16).str, "fortran_order": False, "shape": (rows, *spec.shape)}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def check_space(out: Path, needed: int) -> None:
    free = shutil.disk_usage(out.parent).free
    if needed > free:
        message = f"No space left on device: the features need {needed / 1e6:,.0f} MB and {free / 1e6:,.0f} MB are free"
        raise OSError(errno.ENOSPC, message, str(out))
