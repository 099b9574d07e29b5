"""Lets a recurrent step mark its costly results, so that `scan` need not compute them twice.

Outside `scan`, `remember` and `project` are the identity and a matrix product.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import keras
import tensorflow as tf

from mmnmt_tf.fast.xla import as_written


class Matmul(NamedTuple):
    kernel: keras.Variable
    operand: tf.Tensor
    entry: int  # where its result stands in the journal


class Journal:
    """The marked results of one step. Given those of the forward pass, it puts them in place of the new ones."""

    def __init__(
        self,
        replayed: Sequence[tf.Tensor] | None = None,
        tape: tf.GradientTape | None = None,
        transposed: Sequence[tf.Tensor] = (),
    ) -> None:
        self.replayed, self.tape = replayed, tape  # for the backward pass
        self.transposed = transposed  # each product's kernel, for the forward pass
        self.entries: list[tf.Tensor] = []
        self.products: list[Matmul] = []

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _journal.set(self)
        try:
            yield
        finally:
            _journal.reset(token)


_journal: ContextVar[Journal | None] = ContextVar("journal", default=None)


def remember(result: tf.Tensor) -> tf.Tensor:
    """Mark a result that is small but costly."""
    journal = _journal.get()
    if journal is None:
        return result
    if journal.replayed is not None:
        # Nothing reads the new value, so the compiler drops the work behind it and keeps its gradient.
        result = _substitute(result, journal.replayed[len(journal.entries)])
    journal.entries.append(result)
    return result


def project(x: tf.Tensor, kernel: keras.Variable) -> tf.Tensor:
    """x (rows, inputs) times kernel. In a scan, the kernel's gradient is one product after the loop."""
    journal = _journal.get()
    matrix = tf.cast(kernel.value, x.dtype)
    if journal is None:
        return tf.matmul(x, matrix)
    entry = len(journal.entries)
    if journal.replayed is not None and journal.tape is not None:
        result = _replayed_product(x, matrix, journal.replayed[entry])
        journal.tape.watch(result)  # the kernel needs this gradient even if x, such as frozen features, has none
    elif journal.transposed:
        result = _times_transposed(x, journal.transposed[len(journal.products)])
    else:
        result = tf.matmul(x, matrix)
    journal.entries.append(result)
    journal.products.append(Matmul(kernel, x, entry))
    return result


def _times_transposed(x: tf.Tensor, matrix: tf.Tensor) -> tf.Tensor:
    """x matrixᵀ, computed as (matrix xᵀ)ᵀ.

    A CPU's product repacks its right side on every call, which for a batch's few rows costs as much as the arithmetic.
    """
    return tf.transpose(as_written(tf.matmul(matrix, as_written(tf.transpose(x)))))


def _replayed_product(x: tf.Tensor, matrix: tf.Tensor, saved: tf.Tensor) -> tf.Tensor:
    @tf.custom_gradient
    def product(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return tf.identity(saved), lambda upstream: _times_transposed(upstream, matrix)

    return product(x)


@tf.custom_gradient
def _substitute(new: tf.Tensor, saved: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, None]]]:
    return tf.identity(saved), lambda upstream: (upstream, None)
