"""Whether a run may start from another, by `train.init_from`. It needs no TensorFlow, so that refusals are quick."""

from mmnmt_tf.config import Config
from mmnmt_tf.errors import InputError
from mmnmt_tf.runs.averaging import shaping_settings
from mmnmt_tf.runs.folder import RunFolder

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
