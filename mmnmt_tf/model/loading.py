"""Makes a model for a config, or from a run folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import keras

from mmnmt_tf.config import Config
from mmnmt_tf.data.vocabularies import Vocabularies
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.store import CHANNELS
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.model.weights import assign, named_weights
from mmnmt_tf.run_folder import RunFolder


class Member(NamedTuple):
    """A model with what it needs to translate."""

    run: RunFolder
    config: Config
    vocabularies: Vocabularies
    model: Seq2Seq


def build_model(config: Config, vocabularies: Vocabularies, precision: str = "float32") -> Seq2Seq:
    sizes = len(vocabularies.source.labels), len(vocabularies.target.labels)
    return Seq2Seq(config, *sizes, CHANNELS, dtype=precision if precision == "float32" else f"mixed_{precision}")


def load_member(run: RunFolder) -> Member:
    config = run.config()
    if not run.model_file.exists():
        raise InputError(f"{run} has no model yet: the first is saved at the first validation. Let it train longer.")
    with run.reading(run.path):
        vocabularies = Vocabularies.load(config, run.path)
    model = build_model(config, vocabularies)
    restore(run, run.model_file, named_weights(model))
    return Member(run, config, vocabularies, model)


def restore(run: RunFolder, path: Path, variables: Mapping[str, keras.Variable]) -> None:
    try:
        assign(variables, run.read_arrays(path))
    except KeyError as name:
        raise InputError(f"{path} does not fit {run.config_file} at {name}. Undo any edit to the run.") from None
