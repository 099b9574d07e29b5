"""Features on disk or in memory, in any of the layouts that people have them in."""

import copy
import hashlib
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.spec import FeatureSpec, Origin, spec_of_weights
from mmnmt_tf.storage import cached, file_stamp

FORMAT_VERSION = 2  # Format 1 is a bare .npy file.
_MARK = b"\nmmnmt "
_MAX_NOTE_BYTES = 4096
_BYTES_PER_READ = 1 << 24


class FeatureStore:
    """A memory-mapped `.npy` file with one photo's features in each row.

    `weights`, a value of `images.weights`, is the user's word on what made a file that does not say so itself.
    """

    def __init__(self, path: str | os.PathLike[str], weights: str | None = None) -> None:
        self.path, self.named_weights = Path(path), weights
        try:
            self._stamp = file_stamp(self.path)
            mapped = np.lib.format.open_memmap(self.path, mode="r")
            self._array, self._end = np.asarray(mapped), mapped.offset + mapped.nbytes
            self.origin = self._read_origin()
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}. Name a .npy file of features.") from None
        except InputError:
            raise
        except (ValueError, EOFError, KeyError) as error:
            raise InputError(
                f"{self.path} is not a whole .npy file of numbers ({error}). "
                "Copy it again, or write it with numpy.save or `mmnmt extract`."
            ) from None
        self.spec = spec_of_array(self._array, str(self.path))
        if self.origin:
            self.spec = self.spec._replace(encoder=spec_of_weights(self.origin.weights).encoder)
        self._rows = np.arange(len(self._array))

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """float16 (len(rows), positions, width), with the positions in reading order."""
        return _by_position(self._array[self._rows[np.asarray(rows, np.intp)]], self.spec)

    def part(self, rows: Sequence[int]) -> FeatureStore:
        """A store of these rows alone. Nothing is read."""
        part = copy.copy(self)
        part._rows = self._rows[np.asarray(rows, np.intp)]
        return part

    def check_finite(self) -> None:
        """Refuse NaN and values that float16 cannot hold. An unchanged file is read only once."""
        cached("checked", ("features", self._stamp), lambda: _check_finite(self._array, str(self.path)))

    def fingerprint(self) -> str:
        """A hash of the array, without the note on its origin. An unchanged file is read only once."""

        def compute() -> str:
            whole = np.memmap(self.path, np.uint8, mode="r", shape=self._end)
            return hashlib.sha256(whole.data).hexdigest()

        return cached("fingerprints", self._stamp, compute)

    def _read_origin(self) -> Origin | None:
        with self.path.open("rb") as file:
            file.seek(self._end)
            rest = file.read(_MAX_NOTE_BYTES)
        if not rest.startswith(_MARK):
            return None
        note = json.loads(rest.removeprefix(_MARK))
        if note["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} has format {note['format_version']}, which is newer. Upgrade mmnmt.")
        return Origin(note["weights"], note["fingerprint"])


def origin_note(origin: Origin) -> bytes:
    """What follows the array in a file of ours. NumPy ignores it, and it cannot be parted from the features."""
    return _MARK + json.dumps({"format_version": FORMAT_VERSION, **origin._asdict()}).encode() + b"\n"


def as_features(array: ArrayLike) -> tuple[np.ndarray, FeatureSpec]:
    """float16 (n, positions, width) from an array in any layout that a `FeatureStore` reads, with the same checks."""
    features = np.asarray(array)
    spec = spec_of_array(features, "The feature array")
    _check_finite(features, "The feature array")
    return _by_position(features, spec), spec


def spec_of_array(features: np.ndarray, name: str) -> FeatureSpec:
    shape = features.shape[1:]
    if len(shape) not in (1, 2, 3) or 0 in shape:
        raise InputError(
            f"{name} has shape {features.shape}, but features must have shape (N, rows, columns, width), "
            "(N, width, side, side), (N, positions, width) or (N, width). `mmnmt extract` writes such a file."
        )
    if features.dtype.kind != "f":
        raise InputError(f"{name} holds {features.dtype}. Save the features as float16 or float32.")
    if _width_comes_first(shape):
        grid, width = shape[1:], shape[0]
    elif len(shape) == 3:
        grid, width = shape[:2], shape[2]
    else:
        positions, width = math.prod(shape[:-1]), shape[-1]
        side = math.isqrt(positions)
        grid = (side, side) if side * side == positions else (1, positions)
    return FeatureSpec("unknown", (grid[0], grid[1]), width)


def _width_comes_first(shape: tuple[int, ...]) -> bool:
    """As in PyTorch, and in Multi30K's published features."""
    return len(shape) == 3 and shape[0] != shape[1] == shape[2]


def _by_position(features: np.ndarray, spec: FeatureSpec) -> np.ndarray:
    if _width_comes_first(features.shape[1:]):
        features = features.transpose(0, 2, 3, 1)
    return np.ascontiguousarray(features, np.float16).reshape(len(features), spec.positions, spec.width)


def _check_finite(features: np.ndarray, name: str) -> None:
    rows = max(1, _BYTES_PER_READ // max(1, features[:1].nbytes))
    for start in range(0, len(features), rows):
        with np.errstate(over="ignore"):
            chunk = features[start : start + rows].astype(np.float16, copy=False)
        # All exponent bits set means NaN or infinity. This is several times faster than isfinite on float16.
        exponents = (chunk.view(np.uint16) & 0x7C00).reshape(len(chunk), -1)
        bad = np.flatnonzero(exponents.max(axis=1) == 0x7C00)
        if len(bad):
            row = start + int(bad[0])
            raise InputError(
                f"{name}, row {row} (counting from 0; for line {row + 1}), holds NaN, infinity or a value "
                "too large for float16. Extract the features again."
            )
