"""How far a run has come. The learning rate, the best models and the stop all follow from it."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

from mmnmt_tf.config.schema import TrainConfig


@dataclass
class Progress:
    step: int = 0  # steps done
    validations: list[tuple[int, float]] = field(default_factory=list)  # step and BLEU
    loss_sum: float = 0.0  # since the last loss record
    tokens: float = 0.0
    seconds: float = 0.0  # of training and validating, over all restarts
    epoch_loss_sum: float = 0.0  # since the last validation
    epoch_tokens: float = 0.0
    rate_factor: float = 1.0  # what users' callbacks have done to the learning rate
    stopped_by_callback: bool = False
    val_before: dict[str, Any] | None = None  # the scores of the run that this one started from

    @classmethod
    def from_notes(cls, notes: dict[str, Any]) -> Self:
        progress = cls(**notes["progress"])
        progress.validations = [(step, bleu) for step, bleu in progress.validations]
        return progress

    def count_step(self, loss_sum: float, tokens: float, seconds: float) -> None:
        self.step += 1
        self.loss_sum += loss_sum
        self.epoch_loss_sum += loss_sum
        self.tokens += tokens
        self.epoch_tokens += tokens
        self.seconds += seconds

    def count_validation(self, bleu: float) -> None:
        self.validations.append((self.step, bleu))
        self.epoch_loss_sum = self.epoch_tokens = 0.0

    def at_limit(self, train: TrainConfig) -> bool:
        return train.step_limit is not None and self.step >= train.step_limit

    def validation_due(self, train: TrainConfig) -> bool:
        return self.step > 0 and self.step % train.validate_every == 0 and self.step not in dict(self.validations)

    def stop_reason(self, train: TrainConfig) -> str | None:
        if self.validations and self.validations[-1][0] - best_steps(self.validations, 1)[0] >= train.patience:
            return "patience"
        if self.at_limit(train):
            return "max_steps" if train.step_limit == train.max_steps else "decay_steps"
        return "callback" if self.stopped_by_callback else None

    def learning_rate(self, train: TrainConfig) -> float:
        """The rate for the coming step."""
        step, warmup, span = self.step + 1, train.warmup_steps, train.decay_steps or 0
        factor = 1.0
        if step <= warmup:
            factor = step / warmup
        elif train.decay == "inverse_sqrt":
            factor = math.sqrt(warmup / step)
        elif train.decay == "cosine":
            factor = (1 + math.cos(math.pi * min(1, (step - warmup) / (span - warmup)))) / 2
        elif train.decay == "linear":
            factor = max(0, span + 1 - step) / (span - warmup)
        elif train.decay == "plateau":
            best, since = -math.inf, 0
            for validated, bleu in self.validations:
                if bleu > best:
                    best, since = bleu, validated
                elif validated - since >= span:
                    factor, since = factor / 2, validated
        return train.learning_rate * factor * self.rate_factor


def best_steps(validations: list[tuple[int, float]], count: int) -> list[int]:
    """The steps of the best models, best first. The earlier wins a tie."""
    return [step for step, _ in sorted(validations, key=lambda each: (-each[1], each[0]))[:count]]
