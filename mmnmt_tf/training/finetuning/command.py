"""Makes the config of a fine-tuning run from its parent and its table, and trains it as any other."""

import math
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmnmt_tf.config import Config, dump_config, load_config, with_values
from mmnmt_tf.config.schema import TrainConfig
from mmnmt_tf.data.subcorpora import Subcorpus, read_subcorpora
from mmnmt_tf.data.tables import Columns, open_table, table_class
from mmnmt_tf.data.tables.columns import plain_name
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained import checkpoints, meaning_tables, t5
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training import command
from mmnmt_tf.training.finetuning import schedule
from mmnmt_tf.training.finetuning.language_guess import likeliest_language
from mmnmt_tf.training.finetuning.table_checks import check_table

_HOLD_OUT = 0.1
_MOST_HELD_OUT, _MOST_HELD_OUT_OF_AN_ADAPTER = 500, 100
_STOCK_RANK = 16
# For a model without a base, all of whose weights train:
_BATCH_SIZE = 16
_EPOCHS = 8
_SHORTEST_EPOCH = 16  # steps. A small table is read more often, or it would teach nothing.


def finetune(
    parent: RunFolder, table: Path, out: Path, reading: dict[str, Any], overrides: Sequence[str]
) -> dict[str, Any] | None:
    """`parent` may also name a stock T5. `reading` holds the `data` keys that say where the columns and photos are."""
    if out.resolve().is_relative_to(parent.path.resolve()):
        raise InputError(f"--out {out} is in {parent}, which fine-tuning never changes. Name another folder.")
    data = {"data.train": [{"table": table.absolute()}], "data.val": {}, "data.test": {}, "data.hold_out": _HOLD_OUT}
    data |= {f"data.{key}": value for key, value in reading.items()}
    of_data = [each for each in overrides if each.strip().startswith("data.")]
    if base := _stock_model(parent):
        config = _from_stock(base, table, data, of_data)
    else:
        config = with_values(_from_run(parent), data)
    rows = _rows(as_read := _overridden(config, of_data))
    check_table(as_read, table, rows)

    count = len(rows.source)
    hold_out = min(_HOLD_OUT, (_MOST_HELD_OUT_OF_AN_ADAPTER if config.model.base else _MOST_HELD_OUT) / count)
    train = schedule.recipe(count, bool(base)) if config.model.base else _gentle_recipe(config, count * (1 - hold_out))
    values = {"train": train.model_dump(), "train.init_from": None if base else parent.path.absolute()}
    config = _overridden(with_values(config, values | {"data.hold_out": hold_out}), overrides)
    return command.train_run(
        config, RunFolder(out, new=True), table.parent, weights_named=command.is_set("images.weights", overrides)
    )


def _stock_model(parent: RunFolder) -> str | None:
    """A folder with a checkpoint, or a name on Hugging Face. `runs/typo` looks like one, but its folder exists."""
    path = parent.path
    if path.exists():
        is_checkpoint = (path / checkpoints.SETTINGS).exists() and not parent.manifest_file.exists()
        return str(path.absolute()) if is_checkpoint else None
    is_name = re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(path)) and not path.parent.exists()
    return str(path) if is_name or str(path) in checkpoints.PINNED else None


def _from_run(parent: RunFolder) -> Config:
    config = parent.config()
    if config.needs_photo and parent.image_weights() is None:
        raise InputError(f"{parent} was trained on features of unknown origin, so it cannot read a table's photos.")
    photos = {
        "images.weights": parent.image_weights() or config.images.weights,
        # Multi30K's absent photos were skipped on purpose. In a user's table, one is more likely a slip.
        "data.missing_images": "mask" if config.data.missing_images == "mask" else "error",
    }
    return with_values(config, photos)


def _from_stock(base: str, table: Path, data: dict[str, Any], overrides: Sequence[str]) -> Config:
    config = load_config("pretrained.yaml", [f"model.base={base}", f"model.adapter_rank={_STOCK_RANK}"])
    config = with_values(config, data | {"decode.meanings": False})
    as_read = _overridden(config, overrides)
    is_set = command.is_set("data.target_language", overrides)
    language = as_read.data.target_language if is_set else _target_language(as_read, table)
    return with_values(
        config, {"data.target_language": language, "decode.meanings": language in meaning_tables.LANGUAGES}
    )


def _target_language(config: Config, table: Path) -> str:
    """By the heading of a column, or else by the words in the one that the user has named."""
    column, codes = config.data.target_column, ", ".join(t5.LANGUAGES)
    if column:
        found = column.lower() if column.lower() in t5.LANGUAGES else likeliest_language(_rows(config).target)
        if found in t5.LANGUAGES:
            return found
        raise InputError(
            f"{table}: the column {column} does not seem to be in a language that T5 writes ({codes}). "
            "Name another with --target-column, or say which it is with --set data.target_language=CODE."
        )
    encoding = config.data.encoding if table_class(table).is_text else None
    header = open_table(table, Columns(config.data.source_column or "en"), encoding).header
    present = [language for language in t5.LANGUAGES if language in map(plain_name, header)]
    if len(present) != 1:
        has = (
            f"columns for {' and '.join(present)}" if present else f"no column for a language that T5 writes ({codes})"
        )
        raise InputError(f"{table} has {has}. Name the translations' column with --target-column.")
    return present[0]


def _rows(config: Config) -> Subcorpus:
    return read_subcorpora(config, "train", Path())[0]


def _overridden(config: Config, overrides: Sequence[str]) -> Config:
    """Through a file, so that the flags are checked as those of `train` are."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "finetune.yaml")
        file.write_text(dump_config(config), encoding="utf-8")
        return load_config(file, overrides)


def _gentle_recipe(config: Config, rows: float) -> TrainConfig:
    epoch = max(math.ceil(rows / _BATCH_SIZE), _SHORTEST_EPOCH)
    return TrainConfig(
        # Adam takes full steps on tiny gradients, and so unlearns the words that the table lacks.
        optimizer="adagrad",
        learning_rate=3e-3,
        warmup_steps=10,
        l2=0,
        label_smoothing=config.train.label_smoothing,
        batch_size=_BATCH_SIZE,
        max_steps=_EPOCHS * epoch,
        validate_every=epoch,
        log_every=epoch,
        xla=epoch > 100,  # compiling takes longer than a short run
    )
