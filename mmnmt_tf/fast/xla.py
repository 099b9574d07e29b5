"""Compiles small functions with XLA during training.

Compiling a whole training step would take seconds for every new sentence length and gain little. So the step keeps
its dynamic shapes, and only functions of few shapes are compiled. Decoding and the export hold no XLA.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python.xla import optimization_barrier

LENGTH_STEP = 8
_ROW_STEP = 512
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


def may_compile() -> bool:
    """Whether this is a training step with XLA, outside its compiled functions."""
    return _xla.get()


def compiling() -> bool:
    """Whether XLA will compile the ops that are being traced."""
    return bool(tf.__internal__.get_enclosing_xla_context())


def pad_to_few_lengths(x: tf.Tensor) -> tf.Tensor:
    """Round the time axis of x (batch, time, ...) up, since each length is a shape to compile."""
    return tf.pad(x, [[0, 0], [0, -tf.shape(x)[1] % LENGTH_STEP], *[[0, 0]] * (x.shape.rank - 2)])


def as_written(x: tf.Tensor) -> tf.Tensor:
    """The identity, which XLA may not rewrite the graph across."""
    return optimization_barrier(x)[0] if compiling() else x


def fused(function: Callable[..., tf.Tensor], *inputs: tf.Tensor) -> tf.Tensor:
    """`function(*inputs)` for large inputs: one compiled pass each way, with nothing kept between them.

    All callers of one `function` share what is compiled, so it must not be made anew for each call.
    """
    if not _xla.get():
        return function(*inputs)
    forward, backward = _both_ways(function)

    @tf.custom_gradient
    def run(*inputs: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor | None]]]:
        def gradients(upstream: tf.Tensor) -> list[tf.Tensor | None]:
            found = iter(backward(upstream, *inputs))
            return [next(found) if each.dtype.is_floating else None for each in inputs]

        return forward(*map(tf.stop_gradient, inputs)), gradients

    return run(*inputs)


@cache
def _both_ways(function: Callable[..., tf.Tensor]) -> tuple[Any, Any]:
    def gradient(upstream: tf.Tensor, *inputs: tf.Tensor) -> list[tf.Tensor]:
        real = [each for each in inputs if each.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(real)
            y = function(*inputs)
        return tape.gradient(y, real, upstream)

    return compiled(function), compiled(gradient)


def fused_by_row(function: Callable[..., tf.Tensor], x: tf.Tensor, *shared: tf.Tensor) -> tf.Tensor:
    """`fused` for a function of rows (n, width), on x (..., width). The rows are filled up to a few counts."""
    rows = tf.reshape(x, [-1, x.shape[-1]])
    if _xla.get():
        count = tf.shape(rows)[0]
        result = fused(function, tf.pad(rows, [[0, -count % _ROW_STEP], [0, 0]]), *shared)
        result = tf.slice(result, [0, 0], [count, -1])
    else:
        result = function(rows, *shared)
    return tf.ensure_shape(tf.reshape(result, tf.shape(x)), x.shape)
