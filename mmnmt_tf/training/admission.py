"""Decides what `train` may do with its output folder: start, resume, or only repeat the report."""

import json
from typing import Any

from mmnmt_tf.config import Config, flatten
from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.errors import InputError
from mmnmt_tf.run_folder import RunFolder
from mmnmt_tf.training.progress import Progress

# A change to one of these reopens a finished run, which trains on if it may and is scored again.
_REOPENING = {"train.max_steps", "train.patience", "decode.beam", "decode.length_penalty"}
_HARMLESS = {"train.checkpoint_every", "train.log_every", "train.xla", "train.distribute"}
# Files may move. What is in them is compared by fingerprint.
_FILES = ("data.train.", "data.val.", "data.test.", "data.image_dir", "data.hide_words", "decode.dictionary")
_ELSEWHERE = "Choose another --out"


def has_work(run: RunFolder) -> bool:
    return any(path.exists() for path in (run.checkpoint_file, run.model_file, run.report_file))


def check_folder(run: RunFolder, config: Config) -> None:
    """Refuse a folder that holds anything but this same run."""
    if not run.manifest_file.exists():
        if run.path.exists() and (run.path.is_file() or any(p.name[0] != "." for p in run.path.iterdir())):
            raise InputError(f"{run} already holds something that is not a run. {_ELSEWHERE}.")
        return
    if "averaged_from" in run.manifest():
        raise InputError(f"{run} holds an average of runs, which cannot be trained. {_ELSEWHERE}.")
    if not has_work(run):
        return
    changes = {key: pair for key, pair in changed_settings(run.config(), config).items() if key not in _REOPENING}
    if changes:
        listing = "".join(f"\n  {key}: {old} there, {new} here" for key, (old, new) in changes.items())
        raise InputError(f"{run} holds a run with other settings. {_ELSEWHERE}, or restore these:{listing}")


def check_data(run: RunFolder, fingerprints: dict[str, str | None]) -> None:
    if has_work(run):
        stored = run.manifest()["data"]
        if changed := [name for name in fingerprints if fingerprints[name] != stored[name]]:
            raise InputError(f"{run} was trained on other data: its {changed[0]} data differs. {_ELSEWHERE}.")


def finished_report(run: RunFolder, config: Config) -> dict[str, Any] | None:
    """The report of a finished run, unless `config` asks it to go on."""
    if not has_work(run):
        return None
    goes_on = bool(changed_settings(run.config(), config))
    if goes_on and not run.checkpoint_file.exists() and run.report_file.exists():
        raise InputError(f"{run} is finished and has no checkpoint to go on from. {_ELSEWHERE}.")
    if goes_on and (config.train.max_steps or float("inf")) < (step := stored_progress(run).step):
        raise InputError(f"{run} has already trained for {step} steps. Raise train.max_steps. Or: {_ELSEWHERE}.")
    if goes_on or not run.report_file.exists():
        return None
    with run.reading(run.report_file):
        return json.loads(run.report_file.read_bytes())


def stored_progress(run: RunFolder) -> Progress:
    return Progress.from_notes(run.read_notes(run.checkpoint_file)) if run.checkpoint_file.exists() else Progress()


def changed_settings(before: Config, config: Config) -> dict[str, tuple[Any, Any]]:
    """The settings that differ and can change a result, each with both values."""
    old, new = flatten(before), flatten(config)
    ignored = set(_HARMLESS)
    if not config.model.multimodal or not {old["images.weights"], new["images.weights"]} & set(WEIGHT_SOURCES):
        ignored.add("images.weights")
    compared = [key for key in new if key not in ignored and not key.startswith(_FILES)]
    return {key: (old[key], new[key]) for key in compared if old[key] != new[key]}
