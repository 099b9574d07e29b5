"""Runs TensorFlow quietly, and in the ways that are fastest on a CPU."""

import importlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def start_tensorflow() -> None:
    """Import TensorFlow. Variables that the user has set win."""
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # Off by default on AMD. It also brings a pooled allocator, without which every large tensor costs page faults.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ:
        importlib.import_module("tensorflow")
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    # The first notices come from C++ before any log level applies.
    standard_error = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        tf = importlib.import_module("tensorflow")
        tf.config.list_physical_devices()
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
    tf.get_logger().setLevel("ERROR")


def two_at_a_time(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """A lazy `map` on two threads. While one batch waits between two ops, the other keeps the cores busy."""
    with ThreadPoolExecutor(2) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
