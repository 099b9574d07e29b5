"""What a run writes while it trains. Only the chief has a real `Records`."""

import json
from dataclasses import asdict

import keras
import numpy as np
import tensorflow as tf

from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.weights import read_out, stored_weights
from mmnmt_tf.storage import write_text
from mmnmt_tf.training.progress import Progress, best_steps


def training_state(model: keras.Model) -> dict[str, keras.Variable]:
    """The weights and the optimiser's variables. With `Progress`, that is all that a step depends on."""
    optimizer = {f"optimizer/{index}": variable for index, variable in enumerate(model.optimizer.variables)}
    return {f"model/{name}": weight for name, weight in stored_weights(model).items()} | optimizer


def diverged(step: int) -> InputError:
    return InputError(
        f"Training stopped at step {step}: the loss or a weight is NaN or infinite. The best model and the last "
        "checkpoint are whole. Train again in a new folder with a lower train.learning_rate or train.clip_norm."
    )


class Records:
    def __init__(self, run: RunFolder, model: keras.Model, progress: Progress, keep: int) -> None:
        self.run, self.model, self.progress, self.keep = run, model, progress, keep
        self._forget_the_future()
        run.tensorboard.mkdir(exist_ok=True)
        self._tensorboard = tf.summary.create_file_writer(str(run.tensorboard))

    def log(self, **values: float) -> None:
        with self.run.metrics_file.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"step": self.progress.step, **values}) + "\n")
        # A user's TensorBoard callback turns recording off between its own records.
        with self._tensorboard.as_default(), tf.summary.record_if(True):
            for name, value in values.items():
                tf.summary.scalar(name, value, step=self.progress.step)
        self._tensorboard.flush()

    def save_if_among_best(self) -> None:
        step, best = self.progress.step, best_steps(self.progress.validations, self.keep)
        if step in best:
            weights = self._finite(stored_weights(self.model))
            self.run.write_arrays(self.run.snapshot_file(step), weights, steps=[step])
            if step == best[0]:
                self.run.write_arrays(self.run.model_file, weights, steps=[step])

    def checkpoint(self) -> None:
        state = self._finite(training_state(self.model))
        self.run.write_arrays(self.run.checkpoint_file, state, progress=asdict(self.progress))
        # Only now: the checkpoint before this one may still have counted on them.
        kept = {self.run.snapshot_file(step) for step in best_steps(self.progress.validations, self.keep)}
        for path in set(self.run.snapshots.glob("step-*.safetensors")) - kept:
            path.unlink()

    def _finite(self, variables: dict[str, keras.Variable]) -> dict[str, np.ndarray]:
        arrays = read_out(variables)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise diverged(self.progress.step)
        return arrays

    def _forget_the_future(self) -> None:
        """Drop the records that a killed process wrote after its last checkpoint, and any half-written one."""
        if not self.run.metrics_file.exists():
            return
        validated = dict(self.progress.validations)
        with self.run.reading(self.run.metrics_file):
            records = list(map(json.loads, self.run.metrics_file.read_text(encoding="utf-8").split("\n")[:-1]))
        kept = [
            record
            for record in records
            if (record["step"] in validated if "val_bleu" in record else record["step"] <= self.progress.step)
        ]
        write_text(self.run.metrics_file, "".join(json.dumps(record) + "\n" for record in kept))
