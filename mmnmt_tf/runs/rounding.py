"""A pretrained model with its adapter merged in, and its matrices in int8. The cache spares the next load that work."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import tensorflow as tf
from filelock import FileLock

from mmnmt_tf.fast.int8 import Int8Matrix, Rounded, rounded
from mmnmt_tf.fast.mapped_tensors import read_tensors, write_tensors
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.pretrained.t5 import EMBEDDING, NamedArrays
from mmnmt_tf.runs.weights import named_layers, named_weights
from mmnmt_tf.runtime import two_at_a_time
from mmnmt_tf.storage import cache_dir, cache_root, digest, mark_used, written_aside

_KIND = "int8"
_FORMAT_VERSION = 2
_OUTPUT = EMBEDDING.removesuffix("/table")


def rounded_weights(weights: NamedArrays) -> dict[str, np.ndarray]:
    """Each matrix gives way to the fields of its `Rounded`. The embeddings stay too, for reading words."""

    def converted(weight: tuple[str, np.ndarray]) -> dict[str, np.ndarray]:
        name, array = weight
        layer, _, kind = name.rpartition("/")
        if kind != "kernel" and name != EMBEDDING:
            return {name: np.ascontiguousarray(array)}
        # What all words' rows share adds the same to each logit, and would take up most of the few bits.
        fields = rounded((array - array.mean(axis=0)).T if name == EMBEDDING else array)._asdict()
        return {f"{layer}/{field}": fields[field] for field in fields} | ({name: array} if name == EMBEDDING else {})

    return {name: array for arrays in two_at_a_time(converted, weights) for name, array in arrays.items()}


def cached_rounded_weights(key: object, weights: NamedArrays) -> Mapping[str, tf.Tensor]:
    """`weights` are only read if the cache lacks `key`. A damaged or read-only cache only costs time."""
    path = cache_root() / _KIND / f"{digest(_FORMAT_VERSION, key)}.npy"
    with suppress(OSError, ValueError, EOFError):
        mark_used(path)
        return read_tensors(path)
    arrays = rounded_weights(weights)
    with suppress(OSError), FileLock(cache_dir(_KIND) / ".lock"):
        with written_aside(path) as aside:
            write_tensors(aside, arrays)
        return read_tensors(path)
    return arrays


def fill_rounded(model: Seq2Seq, arrays: Mapping[str, tf.Tensor]) -> None:
    """The model was made `without_kernels`."""
    for name, variable in named_weights(model).items():
        variable.assign(arrays[name])
    multiplying = {id(layer) for layer in model.linear_layers()}
    for name, layer in named_layers(model).items():
        if id(layer) in multiplying or name == _OUTPUT:
            layer.rounded = Int8Matrix(Rounded(*(arrays[f"{name}/{field}"] for field in Rounded._fields)))
