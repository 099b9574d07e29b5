"""Compiles small functions with XLA during training.

Compiling a whole training step would take seconds for every new sentence length and gain little. So the step keeps
its dynamic shapes, and only functions of few shapes are compiled. Decoding and the export hold no XLA.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import optimization_barrier

LENGTH_STEP = 8
_xla = ContextVar("xla", default=False)


@contextmanager
def xla(enabled: bool) -> Iterator[None]:
    token = _xla.set(enabled)
    try:
        yield
    finally:
        _xla.reset(token)


def compiled(function: Callable[..., Any]) -> Any:
    """`function` as a graph function, compiled if it was made inside `xla(True)`."""

    def whole(*arguments: Any) -> Any:
        with xla(False):  # functions inside it are compiled with it
            return function(*arguments)

    return tf.function(whole, jit_compile=_xla.get(), autograph=False)


def compiling() -> bool:
    """Whether XLA will compile the ops that are being traced."""
    return bool(tf.__internal__.get_enclosing_xla_context())


def pad_to_few_lengths(x: tf.Tensor) -> tf.Tensor:
    """Round the time axis of x (batch, time, ...) up, since each length is a shape to compile."""
    return tf.pad(x, [[0, 0], [0, -tf.shape(x)[1] % LENGTH_STEP], *[[0, 0]] * (x.shape.rank - 2)])


def as_written(x: tf.Tensor) -> tf.Tensor:
    """The identity, which XLA may not rewrite the graph across."""
    return optimization_barrier(x)[0] if compiling() else x


def fused(function: Callable[..., tf.Tensor], x: tf.Tensor, *fixed: tf.Tensor) -> tf.Tensor:
    """`function(x, *fixed)` for a large `x`: one compiled pass each way, with nothing kept between them."""
    if not _xla.get():
        return function(x, *fixed)

    def gradient(upstream: tf.Tensor, x: tf.Tensor, *fixed: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x, *fixed)
        return tape.gradient(y, x, upstream)

    forward, backward = compiled(function), compiled(gradient)

    @tf.custom_gradient
    def run(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return forward(tf.stop_gradient(x), *fixed), lambda upstream: backward(upstream, x, *fixed)

    return run(x)
