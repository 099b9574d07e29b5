"""Makes a model from a run folder."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from mmnmt_tf.config import Config, with_values
from mmnmt_tf.errors import InputError
from mmnmt_tf.fast.int8 import Int8MatrixWithGradient
from mmnmt_tf.fast.int8_kernel import int8_is_quick
from mmnmt_tf.images.spec import FeatureSpec
from mmnmt_tf.layers.base import without_kernels
from mmnmt_tf.model.build import build_model
from mmnmt_tf.model.gate import GatedFusion
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.pretrained.checkpoints import check_weights, fingerprint
from mmnmt_tf.pretrained.t5 import T5Checkpoint
from mmnmt_tf.runs.adapters import frozen_weights, merged_weights, new_adapter
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.rounding import cached_rounded_weights, fill_rounded, rounded_weights
from mmnmt_tf.runs.weights import assign, named_weights, stored_weights
from mmnmt_tf.text.vocabularies import Vocabularies


class LoadedRun(NamedTuple):
    """A model with what it needs to translate."""

    folder: RunFolder
    config: Config
    vocabularies: Vocabularies
    spec: FeatureSpec | None  # None for a text-only model
    model: Seq2Seq


def new_model(
    config: Config, vocabularies: Vocabularies, spec: FeatureSpec | None, precision: str = "float32", **options: Any
) -> Seq2Seq:
    return build_model(
        config,
        source_words=len(vocabularies.source.labels),
        target_words=len(vocabularies.target.labels),
        feature_size=spec.width if spec else 0,
        precision=precision,
        start_id=vocabularies.target.start_id,
        end_id=vocabularies.target.end_id,
        **options,
    )


def model_to_train(config: Config, vocabularies: Vocabularies, spec: FeatureSpec | None, precision: str) -> Seq2Seq:
    """With random weights, or with the frozen ones of `model.base` and a new adapter."""
    if config.model.base is None:
        return new_model(config, vocabularies, spec, precision)
    checkpoint, codec, rank = T5Checkpoint(config.model.base), vocabularies.pretrained, config.model.adapter_rank
    floats = "float32" if precision == "int8" else precision
    model = new_model(config, vocabularies, spec, floats, adapter_rank=rank, added_words=len(codec.added))
    _fill(model, frozen_weights(checkpoint, codec))
    for layer in model.linear_layers():
        if precision == "int8":
            layer.rounded = Int8MatrixWithGradient(layer.kernel.numpy())
        elif precision != "float32":  # rounded once, and not at every step
            layer.rounded = partial(tf.matmul, b=tf.Variable(tf.cast(layer.kernel, precision), trainable=False))
    _fill(model, new_adapter(checkpoint, codec, rank, config.seed).items())
    return model


def merged_model(
    config: Config, vocabularies: Vocabularies, adapter: Mapping[str, np.ndarray], key: object = None
) -> Seq2Seq:
    """`key` names the base and the adapter in the cache. Without one, nothing is cached."""
    assert config.model.base
    weights = merged_weights(T5Checkpoint(config.model.base), vocabularies.pretrained, adapter)
    if not (config.decode.int8 and int8_is_quick()):
        _fill(model := new_model(config, vocabularies, None), weights)
        return model
    with without_kernels():
        model = new_model(config, vocabularies, None)
    fill_rounded(model, rounded_weights(weights) if key is None else cached_rounded_weights(key, weights))
    return model


def _fill(model: Seq2Seq, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    variables = named_weights(model)
    for name, array in arrays:
        variables[name].assign(array)


def with_shape_of_base(config: Config, earlier: RunFolder | None = None) -> Config:
    """Downloads `model.base` if need be, and checks that it is the one that `earlier` was trained on."""
    if config.model.base is None:
        return config
    if earlier:
        check_weights(config.model.base, earlier.manifest()["base_weights"])
    return with_values(config, T5Checkpoint(config.model.base).settings())


def load_run(run: RunFolder, overrides: Sequence[str] = ()) -> LoadedRun:
    config, spec = run.config(overrides), run.feature_spec()
    if not run.model_file.exists():
        raise InputError(
            f"{run} has no model. The first is saved at the first validation, and a lost one is restored if it can "
            "be: repeat the `mmnmt train` command."
        )
    config, vocabularies = with_shape_of_base(config, run), load_vocabularies(run, config)
    if config.model.base:
        with run.reading(run.model_file):
            key = run.manifest()["base_weights"], fingerprint(run.model_file)
            model = merged_model(config, vocabularies, run.read_arrays(run.model_file), key)
    else:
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
    restore(parent, parent.model_file, stored_weights(model), skip=("visual/",) if new_gate else ())
    if new_gate:
        assert isinstance(model.visual, GatedFusion)
        model.visual.value.kernel.assign(np.zeros(model.visual.value.kernel.shape))
