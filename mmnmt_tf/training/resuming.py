"""Decides what `train` may do with its output folder. Nothing here changes the folder."""

import json
from enum import Enum, auto
from typing import NamedTuple

from mmnmt_tf.config import Config
from mmnmt_tf.config.keys import listing, result_differences
from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.data.corpus import Corpus
from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.repair import Repair, repairs_for
from mmnmt_tf.training.parent import check_parent
from mmnmt_tf.training.progress import Progress, best_steps

LENGTH_KEYS = {"train.max_steps", "train.patience"}  # a change to one lets a finished run train on
_ELSEWHERE = "Choose another --out"


class Action(Enum):
    START = auto()
    RESUME = auto()
    SCORE = auto()  # a finished model, with other search settings or another test set
    REPORT = auto()  # only repeat it


class Plan(NamedTuple):
    action: Action
    repairs: list[Repair]  # to carry out first


def has_work(run: RunFolder) -> bool:
    files = run.checkpoint_file, run.model_file, run.report_file, *run.snapshots.glob("step-*")
    return any(path.exists() for path in files)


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
    changes = result_differences(run.config(), config)
    if refused := {key: both for key, both in changes.items() if key not in LENGTH_KEYS and "decode." not in key}:
        raise InputError(
            f"{run} holds a run with other settings. {_ELSEWHERE}, go on with its own by "
            f"`mmnmt train --resume {run}`, or restore these:{listing(refused)}"
        )


def make_plan(
    run: RunFolder, config: Config, corpus: Corpus, fingerprints: dict[str, str | None], weights_named: bool
) -> Plan:
    if not has_work(run):
        if config.train.init_from:
            check_parent(RunFolder(config.train.init_from), config)
        return Plan(Action.START, [])
    with run.reading(run.path):
        other_data = [name for name in fingerprints if fingerprints[name] != run.manifest()["data"][name]]
        if "word list" in other_data and json.loads(run.word_lists_file.read_bytes())["hidden"] == corpus.hidden:
            other_data[other_data.index("word list")] = "dictionary"
    if refused := [name for name in other_data if name not in ("test", "dictionary")]:
        raise InputError(f"{run} was trained on other data: its {refused[0]} data differs. {_ELSEWHERE}.")

    changes, report = result_differences(run.config(), config), run.report()
    if report is None or changes.keys() & LENGTH_KEYS:
        return Plan(Action.RESUME, _repairs_to_resume(run, config, finished=report is not None))
    repairs = repairs_for(run, run.model_file, report["best_steps"], "train again in another --out")
    # A run that was trained on features may be told afterwards which weights made them.
    told = weights_named and corpus.train.store and _names_other_weights(run, config)
    return Plan(Action.SCORE if changes or other_data or told else Action.REPORT, repairs)


def _repairs_to_resume(run: RunFolder, config: Config, finished: bool) -> list[Repair]:
    if not run.checkpoint_file.exists():
        state = "is finished" if finished else "is unfinished"
        raise InputError(
            f"{run} {state} and has no checkpoint to go on from. Nothing was changed. "
            f"Copy {run.checkpoint_file.name} back, or train again in another --out."
        )
    progress = stored_progress(run)
    if config.train.max_steps and config.train.max_steps < progress.step:
        raise InputError(
            f"{run} has already trained for {progress.step} steps. Raise train.max_steps. Or: {_ELSEWHERE}."
        )
    best, otherwise = best_steps(progress.validations, config.train.average_best), "train again in another --out"
    wanted = {run.snapshot_file(step): [step] for step in best} | ({run.model_file: best[:1]} if best else {})
    return [repair for path, steps in wanted.items() for repair in repairs_for(run, path, steps, otherwise)]


def _names_other_weights(run: RunFolder, config: Config) -> bool:
    named, stored = config.images.weights, run.config().images.weights
    return run.image_weights() is None or (named != stored and bool({named, stored} & set(WEIGHT_SOURCES)))


def stored_progress(run: RunFolder) -> Progress:
    if not run.checkpoint_file.exists():
        return Progress()
    with run.reading(run.checkpoint_file):
        return Progress.from_notes(run.read_notes(run.checkpoint_file))
