"""Feature maps on disk or in memory, in any of the layouts that people have them in."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import file_stamp
from mmnmt_tf.storage import cache_dir, digest

GRID = 14
CHANNELS = 1024

_CHANNELS_FIRST = (CHANNELS, GRID, GRID)
_LAYOUTS = ((GRID, GRID, CHANNELS), _CHANNELS_FIRST, (GRID * GRID, CHANNELS))
_ROWS_PER_CHECK = 32


class FeatureStore:
    """A memory-mapped `.npy` file with one map a row."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            self._stamp = file_stamp(self.path)
            self._array = np.asarray(np.lib.format.open_memmap(self.path, mode="r"))
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}. Name a .npy file of features.") from None
        except ValueError as error:
            raise InputError(
                f"{self.path} is not a whole .npy file of numbers ({error}). "
                "Copy it again, or write it with numpy.save or `mmnmt extract`."
            ) from None
        _check_layout(self._array, str(self.path))

    def __len__(self) -> int:
        return len(self._array)

    def take(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """float16 (len(rows), 196, 1024), with the positions in reading order."""
        return _by_position(self._array[np.asarray(rows, np.intp)])

    def check_finite(self) -> None:
        """Refuse NaN and values that float16 cannot hold. An unchanged file is read only once."""
        passed = cache_dir("checked") / digest("features", self._stamp)
        if not passed.exists():
            _check_finite(self._array, str(self.path))
            passed.touch()


def as_maps(array: ArrayLike) -> np.ndarray:
    """float16 (n, 196, 1024) from an array in any layout that a `FeatureStore` reads, with the same checks."""
    maps = np.asarray(array)
    _check_layout(maps, "The feature array")
    _check_finite(maps, "The feature array")
    return _by_position(maps)


def _by_position(maps: np.ndarray) -> np.ndarray:
    if maps.shape[1:] == _CHANNELS_FIRST:
        maps = maps.transpose(0, 2, 3, 1)
    return np.ascontiguousarray(maps, np.float16).reshape(len(maps), GRID * GRID, CHANNELS)


def _check_layout(maps: np.ndarray, name: str) -> None:
    if maps.shape[1:] not in _LAYOUTS:
        expected = " or ".join(f"(N, {', '.join(map(str, layout))})" for layout in _LAYOUTS)
        raise InputError(
            f"{name} has shape {maps.shape}, but features must have shape {expected}. "
            "Use ResNet-50's conv4 (res4f_relu) maps, as `mmnmt extract` writes them."
        )
    if maps.dtype.kind != "f":
        raise InputError(f"{name} holds {maps.dtype}. Save the features as float16 or float32.")


def _check_finite(maps: np.ndarray, name: str) -> None:
    for start in range(0, len(maps), _ROWS_PER_CHECK):
        with np.errstate(over="ignore"):
            chunk = maps[start : start + _ROWS_PER_CHECK].astype(np.float16, copy=False)
        # All exponent bits set means NaN or infinity. This is several times faster than isfinite on float16.
        exponents = (chunk.view(np.uint16) & 0x7C00).reshape(len(chunk), -1)
        bad = np.flatnonzero(exponents.max(axis=1) == 0x7C00)
        if len(bad):
            row = start + int(bad[0])
            raise InputError(
                f"{name}, row {row} (counting from 0; for line {row + 1}), holds NaN, infinity or a value "
                "too large for float16. Extract the features again."
            )
