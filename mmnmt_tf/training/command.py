"""`train` from the outside. Every check that needs no TensorFlow comes before its import, and before any change."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mmnmt_tf.config import Config, keys_set_by_user, load_config
from mmnmt_tf.data.corpus import load_corpus
from mmnmt_tf.errors import InputError
from mmnmt_tf.runs import repair
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.storage import user_path
from mmnmt_tf.training import resuming
from mmnmt_tf.training.microbatches import in_microbatches
from mmnmt_tf.training.resuming import Action


def default_folder(config_file: str | os.PathLike[str]) -> Path:
    return Path("runs") / Path(config_file).stem


def train(
    config_file: str, overrides: Sequence[str], data_dir: Path, out: Path, callbacks: Sequence[Any] = ()
) -> dict[str, Any] | None:
    """Start or resume a run, and return its report. A worker other than the chief writes nothing and returns None."""
    config, weights_named = (
        load_config(config_file, overrides),
        "images.weights" in keys_set_by_user(config_file, overrides),
    )
    return train_run(config, RunFolder(out, new=True), data_dir, weights_named=weights_named, callbacks=callbacks)


def resume(folder: Path, overrides: Sequence[str], data_dir: Path) -> dict[str, Any] | None:
    """Go on from the run's own config, whatever the installed configs say by now."""
    run = RunFolder(folder, new=True)
    return train_run(run.config(overrides), run, data_dir, weights_named=is_set("images.weights", overrides))


def is_set(key: str, overrides: Sequence[str]) -> bool:
    return any(each.partition("=")[0].strip() == key for each in overrides)


def train_run(
    config: Config, run: RunFolder, data_dir: Path, *, weights_named: bool, callbacks: Sequence[Any] = ()
) -> dict[str, Any] | None:
    """`weights_named` says that the user chose `images.weights`."""
    chief = _is_chief(config)
    resuming.check_folder(run, config)
    corpus = load_corpus(config, user_path(data_dir))
    fingerprints = corpus.fingerprints()
    plan = resuming.make_plan(run, config, corpus, fingerprints, weights_named)
    if plan.action is Action.REPORT and not plan.repairs:  # without the lock, since the folder may be read-only
        return run.report() if chief else None

    with run.locked() if chief else nullcontext():
        resuming.check_folder(run, config)  # again, now that nobody else can write there
        plan = resuming.make_plan(run, config, corpus, fingerprints, weights_named)
        if chief:
            repair.carry_out(run, plan.repairs)
        if plan.action is Action.REPORT or (plan.action is Action.SCORE and not chief):
            return run.report() if chief else None
        start_tensorflow(two_batches=in_microbatches(config))
        from mmnmt_tf.training.finetuning.tuner import Tuner
        from mmnmt_tf.training.trainer import Trainer

        kind = Trainer if config.train.replay is None else Tuner
        trainer = kind(config, corpus, run, action=plan.action, chief=chief, weights_named=weights_named)
        if plan.action is Action.SCORE:
            return trainer.score_again(fingerprints)
        if chief:
            trainer.begin(fingerprints)
        trainer.fit(callbacks)
        return trainer.finish() if chief else None


def _is_chief(config: Config) -> bool:
    if config.train.distribute != "multi_worker":
        return True
    try:
        setting = json.loads(os.environ["TF_CONFIG"])
        task = setting["task"]["type"], setting["task"]["index"]
        return task == ("chief" if "chief" in setting["cluster"] else "worker", 0)
    except KeyError, TypeError, ValueError:
        example = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'
        raise InputError(f"train.distribute is multi_worker, so TF_CONFIG must be set like {example}.") from None
