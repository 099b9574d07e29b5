"""Training from Python."""

import logging
import os
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from mmnmt_tf.errors import InputError, Interrupted
from mmnmt_tf.runtime import show_progress
from mmnmt_tf.training import command

PathLike = str | os.PathLike[str]


def train(
    config: PathLike,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    overrides: Sequence[str] = (),
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> dict[str, Any] | None:
    """What `mmnmt train` does: start or resume a run, score it, and return its report.

    Args:
        config: A config file, or the name of an installed one.
        data: Multi30K's folder. By default `$MMNMT_DATA`, or `data`.
        out: The run's folder. By default `runs/<config name>`.
        overrides: Settings as `key=value`.
        callbacks: Keras callbacks. An epoch ends with each validation, and its logs hold `loss`, `val_bleu` and
            `learning_rate`. A run that one of them stops is finished and scored.

    Under `train.distribute=multi_worker`, only the chief returns a report. Ctrl-C saves the run and then raises
    `KeyboardInterrupt`.

        stop = keras.callbacks.EarlyStopping("val_bleu", mode="max", patience=5)
        report = mmnmt_tf.train("text_only.yaml", out="runs/a", overrides=["seed=2"], callbacks=[stop])
    """
    if isinstance(overrides, str | dict) or not all(isinstance(each, str) for each in overrides):
        raise InputError('Give overrides as a list of strings, such as ["seed=2"].')
    if not logging.getLogger("mmnmt_tf").hasHandlers():
        show_progress()
    data_dir = Path(data or os.environ.get("MMNMT_DATA") or "data")
    try:
        return command.train(
            os.fspath(config), overrides, data_dir, Path(out or command.default_folder(config)), callbacks
        )
    except Interrupted as stop:
        logging.getLogger(__name__).info(stop)
        raise (KeyboardInterrupt() if stop.signal == signal.SIGINT else SystemExit(128 + stop.signal)) from None
