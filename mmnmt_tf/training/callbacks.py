"""What happens between two steps of `model.fit`, in this order. They count steps, as the paper does."""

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
from mmnmt_tf.training.cluster import Cluster
from mmnmt_tf.training.progress import Progress, best_steps
from mmnmt_tf.training.records import Records, diverged

log = logging.getLogger(__name__)
Logs = dict[str, float]


@dataclass
class Shared:
    train: TrainConfig
    progress: Progress
    cluster: Cluster
    records: Records | None  # the chief's
    signal: int = 0  # one that this process has received
    stopped_by: int = 0  # one that any worker had received when they last compared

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


class StepCallback(keras.callbacks.Callback):
    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self.shared, self.train, self.progress, self.records = shared, shared.train, shared.progress, shared.records


class Steps(StepCallback):
    """Sets each step's learning rate, counts it, and logs the loss for each token."""

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.bar = tqdm(desc="Training", total=self.train.max_steps, initial=self.progress.step, disable=None)
        self.clock, self.logged_at, self.fresh_tokens = time.monotonic(), self.progress.seconds, 0.0

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        self.rate = self.progress.learning_rate(self.train)
        self.model.optimizer.learning_rate = self.rate

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        progress, now = self.progress, time.monotonic()
        if not math.isfinite(logs["loss_sum"]):
            raise diverged(progress.step + 1)
        progress.step += 1
        progress.loss_sum += logs["loss_sum"]
        progress.tokens += logs["tokens"]
        progress.seconds += now - self.clock
        self.clock = now
        self.fresh_tokens += logs["tokens"]
        self.bar.update()
        if progress.step % self.train.log_every == 0:
            loss, speed = progress.loss_sum / progress.tokens, self.fresh_tokens / (progress.seconds - self.logged_at)
            if self.records:
                self.records.log(loss=loss, learning_rate=self.rate, tokens_per_second=round(speed))
            log.info(f"step {progress.step}: loss {loss:.3f}, {speed:,.0f} tokens/s")
            progress.loss_sum = progress.tokens = self.fresh_tokens = 0.0
            self.logged_at = progress.seconds

    def on_train_end(self, logs: Logs | None = None) -> None:
        self.bar.close()


class Validation(StepCallback):
    """Validates by BLEU and keeps the best models. `validate` gives None if a signal cuts it short."""

    def __init__(self, shared: Shared, validate: Callable[[], float | None]) -> None:
        super().__init__(shared)
        self.validate = validate

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self.run_if_due()

    def run_if_due(self) -> None:
        if not self.progress.validation_due(self.train):
            return
        # The chief's score is everyone's, so that all workers decay and stop together.
        own = self.validate() if self.records else None
        bleu = max(self.shared.cluster.gather(-1.0 if own is None else own))
        if bleu < 0:
            return
        step, validations = self.progress.step, self.progress.validations
        validations.append((step, bleu))
        log.info(f"step {step}: validation BLEU {bleu:.2f} (best at step {best_steps(validations, 1)[0]})")
        if self.records:
            self.records.log(val_bleu=bleu)
            self.records.save_if_among_best()


class CheckpointAndStop(StepCallback):
    """Saves at intervals, after each validation, and before any stop: early, at the last step or by a signal."""

    def on_train_batch_end(self, batch: int, logs: Logs) -> None:
        self.shared.stopped_by = int(max(self.shared.cluster.gather(self.shared.signal)))
        self.model.stop_training = bool(self.shared.stopped_by or self.progress.stop_reason(self.train))
        step = self.progress.step
        due = step % self.train.checkpoint_every == 0 or step % self.train.validate_every == 0
        if self.records and (due or self.model.stop_training):
            self.records.checkpoint()
