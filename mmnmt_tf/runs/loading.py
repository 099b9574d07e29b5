"""Makes a model from a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from mmnmt_tf.config import Config
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.spec import FeatureSpec
from mmnmt_tf.model.build import build_model
from mmnmt_tf.model.gate import GatedFusion
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.weights import assign, named_weights
from mmnmt_tf.text.vocabularies import Vocabularies


class LoadedRun(NamedTuple):
    """A model with what it needs to translate."""

    folder: RunFolder
    config: Config
    vocabularies: Vocabularies
    spec: FeatureSpec | None  # None for a text-only model
    model: Seq2Seq


def new_model(
    config: Config, vocabularies: Vocabularies, spec: FeatureSpec | None, precision: str = "float32"
) -> Seq2Seq:
    return build_model(
        config,
        source_words=len(vocabularies.source.labels),
        target_words=len(vocabularies.target.labels),
        feature_size=spec.width if spec else 0,
        precision=precision,
        start_id=vocabularies.target.start_id,
        end_id=vocabularies.target.end_id,
    )


def load_run(run: RunFolder) -> LoadedRun:
    config, spec = run.config(), run.feature_spec()
    if not run.model_file.exists():
        raise InputError(
            f"{run} has no model. The first is saved at the first validation, and a lost one is restored if it can "
            "be: repeat the `mmnmt train` command."
        )
    vocabularies = load_vocabularies(run, config)
    model = new_model(config, vocabularies, spec)
    restore(run, run.model_file, named_weights(model))
    return LoadedRun(run, config, vocabularies, spec, model)


def load_vocabularies(run: RunFolder, config: Config) -> Vocabularies:
    with run.reading(run.path):
        return Vocabularies.load(config, run.path)


def restore(run: RunFolder, path: Path, variables: Mapping[str, keras.Variable], skip: tuple[str, ...] = ()) -> None:
    """Weights whose name begins with one of `skip` keep their values, and the file need not have them."""
    arrays = {name: array for name, array in run.read_arrays(path).items() if not name.startswith(skip)}
    try:
        assign({name: variable for name, variable in variables.items() if not name.startswith(skip)}, arrays)
    except KeyError as name:
        raise InputError(f"{path} does not fit {run.config_file} at {name}. Undo any edit to the run.") from None


def inherit_weights(parent: RunFolder, model: Seq2Seq, *, new_gate: bool) -> None:
    """A new gate adds nothing at first, so the model starts by translating as its parent does without a photo."""
    restore(parent, parent.model_file, named_weights(model), skip=("visual/",) if new_gate else ())
    if new_gate:
        assert isinstance(model.visual, GatedFusion)
        model.visual.value.kernel.assign(np.zeros(model.visual.value.kernel.shape))
