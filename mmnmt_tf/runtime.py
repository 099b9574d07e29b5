"""Starts TensorFlow for the command line: quietly, and with the settings that are fastest on a CPU."""

import importlib
import os
import sys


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
