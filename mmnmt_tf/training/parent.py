"""Whether a run may start from another, by `train.init_from`. It needs no TensorFlow, so that refusals are quick."""

from mmnmt_tf.config import Config
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.spec import spec_of_weights
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.runs.averaging import shaping_settings
from mmnmt_tf.runs.folder import RunFolder

_TEXT_KEYS = ("tokenizer", "lowercase", "caseless_source", "subwords", "joint", "literals")
_PHOTO_KEYS = ("model.fusion", "model.pre_attention", "images.", "data.missing_images")  # or what begins so


def needs_new_gate(parent: RunFolder, config: Config) -> bool:
    """True if the run has a gate, and its parent has no photos or a gate for features of another shape."""
    if config.model.fusion != "gate" or parent.config().model.fusion not in ("none", "gate"):
        return False
    if (theirs := parent.feature_spec()) is None:
        return True
    if features := config.data.train.features:
        return theirs.shape != FeatureStore(features).spec.shape
    # If nobody knows what made the parent's features, its config names an encoder that it never used.
    return parent.image_weights() is not None and theirs.shape != spec_of_weights(config.images.weights).shape


def check_parent(parent: RunFolder, config: Config) -> None:
    def fixed(each: Config) -> dict[str, object]:
        return shaping_settings(each) | {f"text.{name}": getattr(each.text, name) for name in _TEXT_KEYS}

    theirs, ours = fixed(parent.config()), fixed(config)
    if needs_new_gate(parent, config):
        ours = {key: value for key, value in ours.items() if not key.startswith(_PHOTO_KEYS)}
    if listing := "".join(
        f"\n  {key}: {theirs[key]} there, {ours[key]} here" for key in ours if ours[key] != theirs[key]
    ):
        raise InputError(f"A run that starts from {parent} must have the same model. Restore these:{listing}")
