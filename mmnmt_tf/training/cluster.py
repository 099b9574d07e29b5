"""The devices and machines that share a run."""

import tensorflow as tf


class Cluster:
    """Make it before any other TensorFlow work: a multi-worker strategy must come first."""

    def __init__(self, kind: str) -> None:
        self._many_workers = kind == "multi_worker"
        if self._many_workers:
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
        elif kind == "mirrored":
            devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            self.strategy = tf.distribute.MirroredStrategy(devices)
        else:
            self.strategy = tf.distribute.get_strategy()

    def gather(self, value: float) -> list[float]:
        """Every replica's `value`. All workers must call this together."""
        if not self._many_workers:
            return [value]
        values = self.strategy.experimental_distribute_values_from_function(lambda _: tf.constant([value], tf.float64))
        return self.strategy.gather(values, axis=0).numpy().tolist()
