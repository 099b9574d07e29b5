"""Turns photos into feature maps: in memory, into a file, or into the cache."""

import errno
import glob
import io
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tensorflow as tf
from filelock import FileLock, Timeout
from tqdm import tqdm

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.graph import resize
from mmnmt_tf.images.photos import Photo, load_photo, photo_fingerprint
from mmnmt_tf.images.resnet import load_resnet, weights_fingerprint
from mmnmt_tf.images.store import CHANNELS, GRID
from mmnmt_tf.runtime import two_at_a_time
from mmnmt_tf.storage import cache_dir, digest

# Raise this with any change to decoding, resizing or the network that moves the maps.
FORMAT_VERSION = 1

_MAP_SHAPE = (GRID, GRID, CHANNELS)
_MAP_BYTES = 2 * GRID * GRID * CHANNELS
_BATCH = 4  # Small enough for the activations to stay in cache.


class Extractor:
    """Photos in, float16 maps out. `weights` is as for `load_resnet`."""

    def __init__(self, weights: str) -> None:
        self.network = load_resnet(weights)
        self._resize = tf.function(resize, input_signature=[tf.TensorSpec((None, None, 3), tf.uint8)], autograph=False)

    def maps(self, photos: Sequence[Photo]) -> np.ndarray:
        """float16 (N, 14, 14, 1024)."""
        return np.concatenate([np.empty((0, *_MAP_SHAPE), np.float16), *self.stream(photos)])

    def stream(self, photos: Sequence[Photo]) -> Iterator[np.ndarray]:
        """The maps in order, a few at a time."""
        batches = (photos[start : start + _BATCH] for start in range(0, len(photos), _BATCH))
        pixels = (tf.stack([self._resize(load_photo(photo)) for photo in batch]) for batch in batches)
        return two_at_a_time(self._run, pixels)

    def _run(self, pixels: tf.Tensor) -> np.ndarray:
        return tf.cast(self.network.forward(pixels), tf.float16).numpy()


def extract_to_file(paths: Sequence[Path], out: Path, weights: str) -> None:
    """Write the photos' maps as a float16 `.npy`. `out` appears only when whole; a stopped call resumes."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file for the features, such as {out / 'features.npy'}.")
    key = _key(paths, weights)
    out.parent.mkdir(parents=True, exist_ok=True)
    with _only_writer(out):
        _write(paths, out, weights, key)


def cached_features(paths: Sequence[Path], weights: str) -> Path:
    """A file with the photos' maps, extracted unless the same photos have met the same weights before."""
    key = _key(paths, weights)
    out = cache_dir("features") / f"{key}.npy"
    if not out.exists():
        with _only_writer(out):
            if not out.exists():  # The process that we waited for may have made it.
                _write(paths, out, weights, key)
    return out


def _key(paths: Sequence[Path], weights: str) -> str:
    # Contents, not names or dates: a moved folder keeps its features, and an edited photo never does.
    photos = [photo_fingerprint(path) for path in paths]
    return digest(FORMAT_VERSION, weights_fingerprint(weights), photos)


@contextmanager
def _only_writer(out: Path) -> Iterator[None]:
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
    header = _header(len(paths))
    partial.touch()
    done = max(0, partial.stat().st_size - len(header)) // _MAP_BYTES
    done -= done % _BATCH  # The same batches as without the stop, and so the same bits.
    _check_space(out, (len(paths) - done) * _MAP_BYTES)
    extractor = Extractor(weights)
    pause = 1 if sys.stderr.isatty() else 30  # a log file keeps every redrawing of the bar
    # Plain writes: through a memory map, a full disk would kill the process with SIGBUS.
    with (
        partial.open("r+b") as file,
        tqdm(desc="Extracting features", total=len(paths), initial=done, unit="photo", mininterval=pause) as progress,
    ):
        file.write(header)
        file.seek(len(header) + done * _MAP_BYTES)
        file.truncate()
        for maps in extractor.stream(paths[done:]):
            file.write(maps.tobytes())
            progress.update(len(maps))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(out)


def _header(rows: int) -> bytes:
    header = io.BytesIO()
    fields = {"descr": np.dtype(np.float16).str, "fortran_order": False, "shape": (rows, *_MAP_SHAPE)}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def _check_space(out: Path, needed: int) -> None:
    free = shutil.disk_usage(out.parent).free
    if needed > free:
        message = f"No space left on device: the features need {needed / 1e6:,.0f} MB and {free / 1e6:,.0f} MB are free"
        raise OSError(errno.ENOSPC, message, str(out))
