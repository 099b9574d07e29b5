"""`finetune`: an ordinary run, whose config is the parent's with a table and a short, gentle schedule."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmnmt_tf.config import Config, dump_config, with_values
from mmnmt_tf.config.schema import TrainConfig
from mmnmt_tf.data.subcorpora import read_subcorpora
from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training import command

_HOLD_OUT = 0.1
_MOST_HELD_OUT = 500
_BATCH_SIZE = 16
_EPOCHS = 8
_SHORTEST_EPOCH = 16  # steps. A small table is read more often, or it would teach nothing.


def finetune(
    parent: RunFolder, table: Path, out: Path, reading: dict[str, Any], overrides: Sequence[str]
) -> dict[str, Any] | None:
    """`reading` holds the `data` keys that say where the table's columns and photos are."""
    if out.resolve().is_relative_to(parent.path.resolve()):
        raise InputError(f"--out {out} is in {parent}, which fine-tuning never changes. Name another folder.")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "finetune.yaml")
        file.write_text(dump_config(_config(parent, table, reading)), encoding="utf-8")
        return command.train(str(file), overrides, table.parent, out)


def _config(parent: RunFolder, table: Path, reading: dict[str, Any]) -> Config:
    config = parent.config()
    if config.needs_photo and parent.image_weights() is None:
        raise InputError(f"{parent} was trained on features of unknown origin, so it cannot read a table's photos.")
    files = {"data.train": [{"table": table.absolute()}], "data.val": {}, "data.test": {}}
    photos = {
        "images.weights": parent.image_weights() or config.images.weights,
        # Multi30K's absent photos were skipped on purpose. In a user's table, one is more likely a slip.
        "data.missing_images": "mask" if config.data.missing_images == "mask" else "error",
    }
    config = with_values(config, files | photos | {f"data.{key}": value for key, value in reading.items()})
    rows = len(read_subcorpora(config, "train", table.parent)[0].source)
    hold_out = min(_HOLD_OUT, _MOST_HELD_OUT / rows)
    epoch = max(math.ceil(rows * (1 - hold_out) / _BATCH_SIZE), _SHORTEST_EPOCH)
    train = TrainConfig(
        init_from=parent.path.absolute(),
        # Adam takes full steps on tiny gradients, and so unlearns the words that the table lacks.
        # An adapter moves too little of its model for that.
        optimizer="adam" if config.model.base else "adagrad",
        learning_rate=3e-4 if config.model.base else 3e-3,
        warmup_steps=10,
        l2=0,
        label_smoothing=config.train.label_smoothing,
        batch_size=_BATCH_SIZE,
        max_steps=_EPOCHS * epoch,
        validate_every=epoch,
        log_every=epoch,
        xla=epoch > 100,  # compiling takes longer than a short run
    )
    return with_values(config, {"train": train.model_dump(), "data.hold_out": hold_out})
