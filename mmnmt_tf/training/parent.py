"""Starting from another run, `train.init_from`."""

import numpy as np

from mmnmt_tf.config import Config
from mmnmt_tf.errors import InputError
from mmnmt_tf.model.gate import GatedFusion
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.runs.averaging import shaping_settings
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import restore
from mmnmt_tf.runs.weights import named_weights

_TEXT_KEYS = ("tokenizer", "lowercase", "caseless_source", "subwords", "joint", "literals")
_PHOTO_KEYS = ("model.fusion", "model.pre_attention", "images.", "data.missing_images")  # or what begins so


def check_parent(parent: RunFolder, config: Config) -> None:
    def fixed(each: Config) -> dict[str, object]:
        return shaping_settings(each) | {f"text.{name}": getattr(each.text, name) for name in _TEXT_KEYS}

    theirs, ours = fixed(parent.config()), fixed(config)
    if theirs["model.fusion"] == "none" and ours["model.fusion"] == "gate":
        ours = {key: value for key, value in ours.items() if not key.startswith(_PHOTO_KEYS)}
    if listing := "".join(
        f"\n  {key}: {theirs[key]} there, {ours[key]} here" for key in ours if ours[key] != theirs[key]
    ):
        raise InputError(f"A run that starts from {parent} must have the same model. Restore these:{listing}")


def inherit_weights(parent: RunFolder, model: Seq2Seq) -> None:
    """A gate that the parent lacks adds nothing at first, so the model starts by translating as its parent does."""
    weights = named_weights(model)
    if isinstance(model.visual, GatedFusion) and not parent.config().model.multimodal:
        model.visual.value.kernel.assign(np.zeros(model.visual.value.kernel.shape))
        weights = {name: weight for name, weight in weights.items() if not name.startswith("visual/")}
    restore(parent, parent.model_file, weights)
