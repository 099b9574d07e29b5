"""What happens around the steps of `model.fit`, in this order. A user's callbacks come before the last.

An epoch is the steps between two validations.
"""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import keras
from tqdm import tqdm

from mmnmt_tf.config.schema import TrainConfig
from mmnmt_tf.errors import Interrupted
from mmnmt_tf.training.cluster import Cluster
from mmnmt_tf.training.progress import Progress, best_steps
from mmnmt_tf.training.records import Records, diverged

log = logging.getLogger(__name__)
Logs = dict[str, float]


@dataclass
class TrainingState:
    train: TrainConfig
    progress: Progress
    cluster: Cluster
    records: Records | None  # only the chief has them
    signal: int = 0  # one that this process has received

    @contextmanager
    def signals_deferred(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM wait until the step is whole and saved."""

        def note(number: int, frame: object) -> None:
            self.signal = number

        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        before = {number: signal.signal(number, note) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def checkpoint(self) -> None:
        if self.records:
            self.records.checkpoint()

    def stop_if_signalled(self) -> None:
        """If any worker has received a signal. All must call this together."""
        if number := int(max(self.cluster.gather(self.signal))):
            self.checkpoint()
            raise Interrupted(number, f"Stopped and saved at step {self.progress.step}. The same command resumes.")


class StateCallback(keras.callbacks.Callback):
    def __init__(self, state: TrainingState) -> None:
        super().__init__()
        self.state, self.train, self.progress, self.records = state, state.train, state.progress, state.records

    def optimizers_rate(self) -> float:
        return float(self.model.optimizer.learning_rate.numpy())


class LearningRate(StateCallback):
    """Sets each step's rate. If another callback changes it, that factor stays on top of the config's schedule."""

    rate: float  # the last one that was seen, as the optimiser has rounded it

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self._set()

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self.keep_any_change()
        self._set()

    def keep_any_change(self) -> None:
        found = self.optimizers_rate()
        if found != self.rate and self.rate:
            self.progress.rate_factor *= found / self.rate
        self.rate = found

    def _set(self) -> None:
        self.model.optimizer.learning_rate = self.progress.learning_rate(self.train)
        self.rate = self.optimizers_rate()


class Steps(StateCallback):
    """Counts each step, and logs the loss for each token."""

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.bar = tqdm(desc="Training", total=self.train.step_limit, initial=self.progress.step, disable=None)
        self.clock, self.logged_at, self.fresh_tokens = time.monotonic(), self.progress.seconds, 0.0

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        progress, now, rate = self.progress, time.monotonic(), self.progress.learning_rate(self.train)
        if not math.isfinite(logs["loss_sum"] + logs.get("added_loss", 0)):
            raise diverged(progress.step + 1)
        progress.count_step(logs["loss_sum"], logs["tokens"], seconds=now - self.clock)
        self.clock = now
        self.fresh_tokens += logs["tokens"]
        self.bar.update()
        if progress.step % self.train.log_every == 0:
            loss, speed = progress.loss_sum / progress.tokens, self.fresh_tokens / (progress.seconds - self.logged_at)
            if self.records:
                added = {"added_loss": logs["added_loss"]} if "added_loss" in logs else {}
                self.records.log(loss=loss, **added, learning_rate=rate, tokens_per_second=round(speed))
            log.info(f"step {progress.step}: loss {loss:.3f}, {speed:,.0f} tokens/s")
            progress.loss_sum = progress.tokens = self.fresh_tokens = 0.0
            self.logged_at = progress.seconds

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.bar.close()


class Validation(StateCallback):
    """Writes the epoch's logs and keeps the best models. `validate` gives BLEU, or None if a signal cuts it short."""

    def __init__(self, state: TrainingState, validate: Callable[[], float | None]) -> None:
        super().__init__(state)
        self.validate = validate
        self.last_bleu: float | None = None

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.model.stop_training = False  # `Checkpoints` set it only to end the epoch
        loss = self.progress.epoch_loss_sum / self.progress.epoch_tokens
        logs.clear()
        logs.update(loss=loss, val_bleu=self.run(), learning_rate=self.optimizers_rate())

    def run(self) -> float:
        progress, records = self.progress, self.records
        if records and not records.run.checkpoint_file.exists():
            records.checkpoint()  # so that a model without one always means a deleted file, and never a crash
        # The chief's score is everyone's, so that all workers decay and stop together.
        own = self.validate() if records else None
        bleu = max(self.state.cluster.gather(-1.0 if own is None else own))
        if bleu < 0:
            self.state.stop_if_signalled()
        self.last_bleu = bleu
        # A last, shorter epoch stays out of `progress`: a longer run would not have validated there.
        if progress.validation_due(self.train):
            progress.count_validation(bleu)
            if records:
                records.log(val_bleu=bleu)
                records.save_if_among_best()
        best = best_steps([*progress.validations, (progress.step, bleu)], 1)[0]
        log.info(f"step {progress.step}: validation BLEU {bleu:.2f} (best at step {best})")
        return bleu


class Checkpoints(StateCallback):
    """Ends each epoch and the run, and saves: at intervals, after each validation, and before any stop."""

    def __init__(self, state: TrainingState, learning_rate: LearningRate) -> None:
        super().__init__(state)
        self.learning_rate = learning_rate

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        progress = self.progress
        progress.stopped_by_callback |= bool(self.model.stop_training)
        self.state.stop_if_signalled()
        if progress.validation_due(self.train) or progress.at_limit(self.train) or progress.stopped_by_callback:
            # Keras's epochs are all of one length, but a resumed run's first is shorter. This breaks it off.
            self.model.stop_training = True
        elif progress.step % self.train.checkpoint_every == 0:
            self.state.checkpoint()

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        progress = self.progress
        if self.model.stop_training and not progress.stop_reason(self.train):
            progress.stopped_by_callback = True
        self.model.stop_training = progress.stop_reason(self.train) is not None
        self.learning_rate.keep_any_change()
        self.state.checkpoint()
