"""The mean of several models' weights."""

import shutil
from collections.abc import Iterable, Sequence

import numpy as np

from mmnmt_tf.config import dump_config
from mmnmt_tf.config.keys import model_differences
from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.terms import joint_terms
from mmnmt_tf.storage import write_text

Weights = dict[str, np.ndarray]


def mean_weights(named_models: Iterable[tuple[str, Weights]]) -> Weights:
    models = iter(named_models)
    first_name, first = next(models)
    # MCB's hashes and signs are drawn, not learnt: a mean of different ones has no meaning.
    drawn = {key: array for key, array in first.items() if "/hashes/" in key or "/signs/" in key}
    sums, count = {key: array.astype(np.float64) for key, array in first.items() if key not in drawn}, 1
    for name, model in models:
        if any(not np.array_equal(model[key], array) for key, array in drawn.items()):
            raise InputError(
                f"{first_name} and {name} have different MCB hashes, so their weights cannot be averaged. "
                "Average runs of one seed, or join these as an ensemble: mmnmt translate RUN RUN."
            )
        for key, total in sums.items():
            total += model[key]
        count += 1
    return drawn | {key: (total / count).astype(first[key].dtype) for key, total in sums.items()}


def average_runs(runs: Sequence[RunFolder], out: RunFolder) -> None:
    """Write a run that translates with the mean of the runs' models."""
    if out.path.exists() and any(out.path.iterdir()):
        raise InputError(f"{out} is not empty. Choose another --out.")
    first = runs[0]
    for run in runs[1:]:
        _check_alike(first, run)
    weights = mean_weights((str(run), run.read_arrays(run.model_file)) for run in runs)
    spec = first.feature_spec()
    out.path.mkdir(parents=True, exist_ok=True)
    for path in [*first.path.glob("resnet.*"), *first.vocabulary_files()]:
        shutil.copyfile(path, out.path / path.name)
    out.write_arrays(out.model_file, weights)
    write_text(out.config_file, dump_config(first.config()))
    out.write_manifest(
        features=spec and spec._asdict(),
        image_weights=first.manifest()["image_weights"],
        reads_photos=first.image_weights() is not None,
        base_weights=first.manifest().get("base_weights"),
        terms=joint_terms(runs),
        averaged_from=[run.path.name for run in runs],
    )


def _check_alike(first: RunFolder, run: RunFolder) -> None:
    def stored(each: RunFolder) -> dict[str, object]:
        return {
            "features": (spec := each.feature_spec()) and spec.shape,
            "pretrained weights": each.manifest().get("base_weights"),
            "image weights": each.manifest()["image_weights"],
            **{path.name: path.read_bytes() for path in each.vocabulary_files()},
        }

    ours, theirs = stored(first), stored(run)
    other_files = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    if differing := [*model_differences(first.config(), run.config()), *other_files]:
        raise InputError(f"{first} and {run} differ in {differing[0]}. Average runs of one model and vocabulary.")
