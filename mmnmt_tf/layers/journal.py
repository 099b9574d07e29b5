"""Lets a recurrent step mark its costly results, so that `scan` need not compute them twice.

Outside `scan`, `remember` and `project` are the identity and a matrix product.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import keras
import tensorflow as tf


class Product(NamedTuple):
    kernel: keras.Variable
    operand: tf.Tensor
    entry: int  # where its result stands in the journal


class Journal:
    """The marked results of one step. Given those of the forward pass, it puts them in place of the new ones."""

    def __init__(self, replayed: Sequence[tf.Tensor] | None = None) -> None:
        self.replayed = replayed
        self.entries: list[tf.Tensor] = []
        self.products: list[Product] = []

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
    matrix = tf.cast(kernel.value, x.dtype)
    journal = _journal.get()
    if journal is None:
        return tf.matmul(x, matrix)
    journal.products.append(Product(kernel, x, len(journal.entries)))
    return remember(tf.matmul(x, tf.stop_gradient(matrix)))


@tf.custom_gradient
def _substitute(new: tf.Tensor, saved: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, None]]]:
    return tf.identity(saved), lambda upstream: (upstream, None)
