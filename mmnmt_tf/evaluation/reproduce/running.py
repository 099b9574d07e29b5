"""Trains a grid's jobs one after another, and keeps the small files of each as its result."""

import json
import logging
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmnmt_tf.config import load_config
from mmnmt_tf.config.keys import result_differences
from mmnmt_tf.errors import InputError
from mmnmt_tf.evaluation.reproduce.grid import Job
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.storage import write_text

log = logging.getLogger(__name__)


def read_result(job: Job, out: Path) -> dict[str, Any] | None:
    """The job's report, if `out` has it, from this machine or another."""
    result = RunFolder(out / job.folder)
    if not result.report_file.exists():
        return None
    with result.reading(result.path):
        stored, report = (
            load_config(result.config_file.resolve(strict=True)),
            json.loads(result.report_file.read_bytes()),
        )
    if changes := result_differences(stored, job.config):
        key, (old, new) = next(iter(changes.items()))
        raise InputError(
            f"{result} was run with {key}={old}, not {new}. Repeat its --set flags, or choose another --out."
        )
    return report


def run_job(job: Job, data: Path, runs: Path, out: Path, plugins: Sequence[Path]) -> None:
    """In a process of its own, which gives back all of its memory."""
    run, result = RunFolder(runs / job.folder), out / job.folder
    log.info(f"Training {job.row} with seed {job.seed} in {run}.")
    command = [sys.executable, "-m", "mmnmt_tf", *(f"--plugin={plugin}" for plugin in plugins), "train"]
    command += [f"--config={job.config_file}", f"--data={data}", f"--out={run}", *(f"--set={s}" for s in job.settings)]
    with subprocess.Popen(command, stdout=2) as training:
        try:
            training.wait()
        finally:
            training.terminate()  # if we were stopped, it saves and stops too
            training.wait()
    if training.returncode:
        raise InputError(f"{job.row} with seed {job.seed} did not finish. The same command goes on from here.")
    result.mkdir(parents=True, exist_ok=True)
    for path in [run.config_file, run.metrics_file, *run.path.glob("test.*"), run.report_file]:  # the report last
        if path.exists():
            write_text(result / path.name, path.read_text(encoding="utf-8"))
