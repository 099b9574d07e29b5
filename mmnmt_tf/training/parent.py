"""Whether a run may start from another, by `train.init_from`. It needs no TensorFlow, so that refusals are quick."""

from mmnmt_tf.config import Config
from mmnmt_tf.config.keys import listing, model_differences
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.spec import spec_of_weights
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.runs.folder import RunFolder

_PHOTO_KEYS = ("model.fusion", "model.pre_attention", "images.", "data.missing_images")  # or what begins so


def needs_new_gate(parent: RunFolder, config: Config) -> bool:
    """True if the run has a gate, and its parent has no photos or a gate for features of another shape."""
    if config.model.fusion != "gate" or parent.config().model.fusion not in ("none", "gate"):
        return False
    if (theirs := parent.feature_spec()) is None:
        return True
    if features := config.data.train[0].features:
        return theirs.shape != FeatureStore(features).spec.shape
    # If nobody knows what made the parent's features, its config names an encoder that it never used.
    return parent.image_weights() is not None and theirs.shape != spec_of_weights(config.images.weights).shape


def check_parent(parent: RunFolder, config: Config) -> None:
    found = model_differences(parent.config(), config)
    if needs_new_gate(parent, config):
        found = {key: values for key, values in found.items() if not key.startswith(_PHOTO_KEYS)}
    if found:
        raise InputError(f"A run that starts from {parent} must have the same model. Restore these:{listing(found)}")
