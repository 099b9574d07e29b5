"""Runs TensorFlow quietly, and in the ways that are fastest on a CPU."""

import gc
import importlib
import logging
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import ModuleType

from mmnmt_tf.errors import InputError


def select_backend() -> None:
    """Keras picks its backend once, when it is imported."""
    if "keras" not in sys.modules:
        os.environ["KERAS_BACKEND"] = "tensorflow"
    elif (backend := sys.modules["keras"].config.backend()) != "tensorflow":
        raise InputError(
            f"Keras is already running on {backend}, and mmnmt needs TensorFlow. "
            "Set KERAS_BACKEND=tensorflow before Python starts."
        )


def start_tensorflow(*, two_batches: bool = False) -> None:
    """Import TensorFlow, unless the program already has. Variables that the user has set win.

    `two_batches` says that two will run side by side. On two cores each then gets one, which is quicker than sharing.
    """
    select_backend()
    if "tensorflow" in sys.modules:
        return
    if two_batches and os.cpu_count() == 2:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    # Off by default on AMD. It also brings a pooled allocator, without which every large tensor costs page faults.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        _import_tensorflow()
        let_gpu_memory_grow()
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    with native_notices_hidden():
        tf = _import_tensorflow()
        let_gpu_memory_grow()  # the first search for devices writes notices too
    tf.get_logger().setLevel("ERROR")


def let_gpu_memory_grow() -> None:
    """TensorFlow would take all of a card's memory. A program that has already used or divided it keeps its choice."""
    import tensorflow as tf

    for gpu in tf.config.list_physical_devices("GPU"):
        with suppress(RuntimeError, ValueError):
            tf.config.experimental.set_memory_growth(gpu, True)


def _import_tensorflow() -> ModuleType:
    """Its many objects live to the end, so searching them for garbage would only cost time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return importlib.import_module("tensorflow")
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


@contextmanager
def without_graphs() -> Iterator[None]:
    """For one caption. Making a graph takes seconds, and running its ops one by one takes less."""
    import tensorflow as tf

    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(before)


@contextmanager
def native_notices_hidden() -> Iterator[None]:
    """Some C++ code writes notices to standard error whatever the log level."""
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def show_progress() -> None:
    """Send the package's log to standard error."""
    from tqdm import tqdm

    class AboveProgressBars(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            tqdm.write(self.format(record), file=sys.stderr)

    log = logging.getLogger("mmnmt_tf")
    log.handlers, log.propagate = [AboveProgressBars()], False
    log.setLevel(logging.INFO)


def two_at_a_time[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """A lazy `map` on two threads. While one batch waits between two ops, the other keeps the cores busy."""
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
