"""What the layers here are made of."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import keras
import tensorflow as tf

from mmnmt_tf.errors import InputError
from mmnmt_tf.fast.journal import project
from mmnmt_tf.layers.adapters import LowRankUpdate

Shape = tuple[Any, ...]
with_kernels = ContextVar("with_kernels", default=True)


@contextmanager
def without_kernels() -> Iterator[None]:
    """A `Linear` that is made inside waits for its `rounded`, and takes no memory for floats."""
    token = with_kernels.set(False)
    try:
        yield
    finally:
        with_kernels.reset(token)


class Linear(keras.layers.Layer):
    """x W + b over the last axis. Unlike `Dense`, it takes the fast path of `scan`."""

    def __init__(self, inputs: int, units: int, bias: bool, initializer: Any = "glorot_uniform", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True
        self.inputs, self.units = inputs, units
        if with_kernels.get():
            self.kernel = self.add_weight(shape=(inputs, units), initializer=initializer, name="kernel")
        self.bias = self.add_weight(shape=(units,), initializer="zeros", name="bias") if bias else None
        self.adapter: LowRankUpdate | None = None
        self.rounded: Callable[[tf.Tensor], tf.Tensor] | None = None  # multiplies in place of the kernel
        self.built = True

    def add_adapter(self, rank: int) -> None:
        self.adapter = LowRankUpdate(self.inputs, self.units, rank, dtype=self.dtype_policy, name="adapter")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        flat = x.shape.rank == 2
        rows = x if flat else tf.reshape(x, [-1, self.inputs])
        y = self.rounded(rows) if self.rounded else project(rows, self.kernel)
        if self.adapter is not None:
            y += self.adapter(rows)
        if self.bias is not None:
            y = tf.nn.bias_add(y, tf.cast(self.bias, y.dtype))
        return y if flat else with_leading_axes_of(x, y)


class BaseLayer(keras.layers.Layer):
    """A layer whose parts share its precision."""

    def linear(self, inputs: int, units: int, bias: bool = False, initializer: Any = "glorot_uniform") -> Linear:
        return Linear(inputs, units, bias=bias, initializer=initializer, dtype=self.dtype_policy)

    def build_sublayers(self, probe: Callable[[], object]) -> None:
        """Build sublayers that wait for their first input, such as `Dense`. Inside a loop it would be too late."""
        waiting = [layer for layer in self._flatten_layers(include_self=False) if not layer.built]
        for layer in waiting:
            layer.dtype_policy = self.dtype_policy
        if waiting:
            probe()


def with_leading_axes_of(model: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Unflatten `rows` (n, width) to the shape of `model`, but for the last axis."""
    shaped = tf.reshape(rows, tf.concat([tf.shape(model)[:-1], [rows.shape[-1]]], 0))
    return tf.ensure_shape(shaped, [*model.shape[:-1], rows.shape[-1]])


def find_class[T](name: str, built_in: Mapping[str, type[T]], base: type[T]) -> type[T]:
    """A built-in class, or one registered with Keras. This imports nothing, so a stored name cannot run code."""
    found = built_in.get(name) or keras.saving.get_registered_object(name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(
            f"There is no {base.__name__} called {name}. Use one of {', '.join(built_in)}, or load the file that "
            "registers yours: mmnmt --plugin FILE.py COMMAND."
        )
    return found
