"""Tensors that are views of a file. They load at once, and take memory only where they are being read."""

import mmap
import weakref
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf

_ALIGNMENT = 64  # bytes, which TensorFlow demands. The data of a `.npy` file starts at such a place too.
_LONGEST_HEADER = 10**7
_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


def write_tensors(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As a `.npy` file of one record, with a field for each."""
    ends = np.cumsum([each.nbytes + -each.nbytes % _ALIGNMENT for each in arrays.values()]).tolist()
    formats = [(each.dtype, each.shape) for each in arrays.values()]
    layout = np.dtype({"names": list(arrays), "formats": formats, "offsets": [0, *ends[:-1]], "itemsize": ends[-1]})
    with path.open("wb") as file:
        header = {"descr": np.lib.format.dtype_to_descr(layout), "fortran_order": False, "shape": ()}
        np.lib.format.write_array_header_2_0(file, header)
        for each in arrays.values():
            file.write(each.tobytes() + bytes(-each.nbytes % _ALIGNMENT))


def read_tensors(path: Path) -> dict[str, tf.Tensor]:
    """Nothing may write to them."""
    record = np.load(path, mmap_mode="c", max_header_size=_LONGEST_HEADER)
    _mappings.add(record.base)
    return {name: tf.experimental.dlpack.from_dlpack(record[name].__dlpack__()) for name in record.dtype.names}


def release_pages() -> None:
    """Gives back the memory of what has been read. The system fetches it again if it is needed."""
    for mapping in list(_mappings):
        mapping.madvise(mmap.MADV_DONTNEED)
