"""The devices and machines that share a run."""

import logging
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import tensorflow as tf

from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import let_gpu_memory_grow

log = logging.getLogger(__name__)

_NVIDIA_DEVICES = Path("/dev")  # the driver makes nvidia0, nvidia1… there, in a container too


class Cluster:
    """Make it before any other TensorFlow work: memory growth and a multi-worker strategy must come first."""

    def __init__(self, kind: str) -> None:
        self._many_workers = kind == "multi_worker"
        let_gpu_memory_grow()  # for a program that has imported TensorFlow itself
        _warn_of_an_unused_card()
        if self._many_workers:
            self.strategy = _multi_worker_strategy()
        elif kind == "mirrored":
            self.strategy = tf.distribute.MirroredStrategy(_local_devices())
        else:
            self.strategy = tf.distribute.get_strategy()

    def describe(self) -> str:
        name = f"the CPU ({os.cpu_count()} cores)"
        if gpus := tf.config.get_visible_devices("GPU"):
            name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "a GPU")
        count = self.strategy.num_replicas_in_sync
        return name if count == 1 else f"{count} devices, the first of them {name}"

    def gather(self, value: float) -> list[float]:
        """Every replica's `value`. All workers must call this together."""
        if not self._many_workers:
            return [value]
        values = self.strategy.experimental_distribute_values_from_function(lambda _: tf.constant([value], tf.float64))
        return self.strategy.gather(values, axis=0).numpy().tolist()


def _local_devices() -> list[tf.config.LogicalDevice]:
    return tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")


def _warn_of_an_unused_card() -> None:
    gpus = tf.config.list_physical_devices("GPU")
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if not gpus and not hidden and any(_NVIDIA_DEVICES.glob("nvidia[0-9]*")):
        log.warning(
            "This machine has an NVIDIA card that TensorFlow cannot use. Install the CUDA libraries with "
            'pip install ".[gpu]", or build the container with --build-arg GPU=1. '
            "TF_CPP_MIN_LOG_LEVEL=0 shows the cause."
        )


def _multi_worker_strategy() -> tf.distribute.Strategy:
    """TensorFlow takes SIGTERM for itself as it starts, and no Python runs until all workers have come."""
    resolver, handler = tf.distribute.cluster_resolver.TFConfigClusterResolver(), signal.getsignal(signal.SIGTERM)
    jobs = resolver.cluster_spec().as_dict()
    if resolver.task_id >= len(jobs.get(resolver.task_type, [])):
        raise InputError(f"TF_CONFIG's cluster has no {resolver.task_type} {resolver.task_id}. Correct its task.")
    own = jobs[resolver.task_type][resolver.task_id]
    _wait_for_others(own, [each for job in ("chief", "worker") for each in jobs.get(job, []) if each != own])
    strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)
    return strategy


def _wait_for_others(own: str, others: list[str]) -> None:
    """Each worker holds its port open until it has reached the others'. Then TensorFlow takes the port over."""

    def host_and_port(address: str) -> tuple[str, int]:
        host, _, port = address.rpartition(":")
        return host.strip("[]"), int(port)

    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    with socket.create_server(("", host_and_port(own)[1]), family=family, dualstack_ipv6=both):
        for address in others:
            log.info(f"Waiting for the worker at {address}.")
            while True:
                with suppress(OSError), socket.create_connection(host_and_port(address), timeout=5):
                    break
                time.sleep(0.2)
