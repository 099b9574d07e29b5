"""A model's weights as named arrays."""

from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np


def named_weights(model: keras.layers.Layer) -> dict[str, keras.Variable]:
    """Each weight once, named by the attributes that lead to it. Stored runs depend on these names."""
    first_names = _first_names(model)
    return {first_names[id(weight)]: weight for weight in model.weights}


def named_layers(model: keras.layers.Layer) -> dict[str, keras.layers.Layer]:
    first_names = _first_names(model)
    return {first_names[id(layer)]: layer for layer in model._flatten_layers()}


def _first_names(model: keras.layers.Layer) -> dict[int, str]:
    names: dict[int, str] = {}
    for name, node in _walk(model, ""):
        names.setdefault(id(node), name)
    return names


def _walk(node: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(node, keras.Variable | keras.layers.Layer):
        yield name.lstrip("/"), node
    if isinstance(node, list | tuple):
        for index, child in enumerate(node):
            yield from _walk(child, f"{name}/{index}")
    elif isinstance(node, dict | keras.layers.Layer):
        children = node if isinstance(node, dict) else vars(node)
        # Keras also lists each child in private attributes of its own, which must not give the name.
        for attribute in sorted(children, key=lambda attribute: (str(attribute).startswith("_"), str(attribute))):
            if attribute not in ("_layers", "_trainable_variables", "_non_trainable_variables", "_metrics"):
                yield from _walk(children[attribute], f"{name}/{attribute}")


def stored_weights(model: Any) -> dict[str, keras.Variable]:
    """Those that a run keeps. Of a pretrained model, that is the adapter alone."""
    weights = named_weights(model)
    return {name: weights[name] for name in weights if "/adapter/" in name or not model.adapter_rank}


def read_out(variables: Mapping[str, keras.Variable]) -> dict[str, np.ndarray]:
    return {name: variable.numpy() for name, variable in variables.items()}


def assign(variables: Mapping[str, keras.Variable], arrays: Mapping[str, np.ndarray]) -> None:
    """Raises KeyError with the first name that is absent, extra or of another shape."""
    for name in sorted(variables.keys() | arrays.keys()):
        if name not in variables or name not in arrays or tuple(variables[name].shape) != arrays[name].shape:
            raise KeyError(name)
    for name, variable in variables.items():
        variable.assign(arrays[name])
