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

    def __init__(self, replayed: Sequence[tf.Tensor] | None = None, transposed: Sequence[tf.Tensor] = ()) -> None:
        self.replayed = replayed
        self.transposed = transposed  # each product's kernel, for a replay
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
    journal = _journal.get()
    if journal is None or journal.replayed is None:
        result = tf.matmul(x, tf.cast(kernel.value, x.dtype))
    else:
        # Written so that its gradient, which is all that runs, has nothing to transpose at each step.
        result = tf.matmul(x, journal.transposed[len(journal.products)], transpose_b=True)
    if journal is not None:
        journal.products.append(Product(kernel, x, len(journal.entries)))
    return remember(result)


@tf.custom_gradient
def _substitute(new: tf.Tensor, saved: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, None]]]:
    return tf.identity(saved), lambda upstream: (upstream, None)
