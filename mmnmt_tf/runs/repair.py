"""Restores a run's lost models from its other files. A step's weights may stand in up to three of them."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.averaging import Weights, mean_weights
from mmnmt_tf.runs.folder import RunFolder

log = logging.getLogger(__name__)


class Repair(NamedTuple):
    path: Path  # the file to write
    sources: dict[int, Path]  # it is the mean of these steps' weights


def repairs_for(run: RunFolder, path: Path, steps: Sequence[int], otherwise: str) -> list[Repair]:
    """Nothing if `path` is whole. If it cannot be restored, an error that ends with `otherwise`."""
    if run.steps_in(path) is not None:
        return []
    sources = {}
    for step in steps:
        if (source := file_with_step(run, step)) is None:
            raise InputError(
                f"{path} is missing or damaged, and no other file of the run holds the model of step {step}. "
                f"Nothing was changed. Copy the file back, or {otherwise}."
            )
        sources[step] = source
    return [Repair(path, sources)]


def carry_out(run: RunFolder, repairs: Sequence[Repair]) -> None:
    for path, sources in repairs:
        weights = mean_weights((str(source), weights_in(run, source)) for source in sources.values())
        run.write_arrays(path, weights, steps=list(sources))
        log.info(f"Restored {path} from {', '.join(source.name for source in sources.values())}.")


def file_with_step(run: RunFolder, step: int) -> Path | None:
    for path in (run.snapshot_file(step), run.model_file):
        if run.steps_in(path) == [step]:
            return path
    with suppress(InputError):
        if run.read_notes(run.checkpoint_file)["progress"]["step"] == step:
            return run.checkpoint_file
    return None


def weights_in(run: RunFolder, path: Path) -> Weights:
    arrays = run.read_arrays(path)
    if path != run.checkpoint_file:
        return arrays
    return {name.removeprefix("model/"): array for name, array in arrays.items() if name.startswith("model/")}
