"""Which weights made a run's features, and so which may read photos for it later."""

from typing import NamedTuple

from mmnmt_tf.config import Config
from mmnmt_tf.config.schema import WEIGHT_SOURCES
from mmnmt_tf.data.corpus import Corpus
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.encoders import weights_fingerprint
from mmnmt_tf.images.spec import FeatureSpec, spec_of_weights
from mmnmt_tf.runs.folder import RunFolder


class ImageSource(NamedTuple):
    spec: FeatureSpec | None = None  # None for a text-only model
    fingerprint: str | None = None  # of the weights, unless the features' origin is unknown
    weights: str | None = None  # what reads photos, if anything can


def find_image_source(config: Config, corpus: Corpus, named: bool, earlier: RunFolder | None) -> ImageSource:
    """`named` says that the user chose `images.weights`. `earlier` is the run that goes on, or the parent, if any."""
    train, weights = corpus.train, config.images.weights
    if not config.model.multimodal:
        return ImageSource()
    spec = train.store.spec if train.store else spec_of_weights(weights)
    if not (train.store or train.photos):
        if earlier is None:
            raise InputError(
                "No training pair has a photo, and the model is multimodal. Add some, or unset model.fusion."
            )
        source = ImageSource(earlier.feature_spec())
    elif train.store is None:
        source = ImageSource(spec, weights_fingerprint(weights), weights)
    elif origin := train.store.origin:
        if named and weights_fingerprint(weights) != origin.fingerprint:
            raise InputError(
                f"{train.store.path} was made by the weights {origin.weights}, but images.weights is {weights}. "
                "Name the weights that made it."
            )
        known = origin.weights if origin.weights in WEIGHT_SOURCES else None
        source = ImageSource(spec, origin.fingerprint, weights if named else known)
    else:
        source = ImageSource(spec, None, weights if named and spec.shape == spec_of_weights(weights).shape else None)
    if earlier:
        recorded = earlier.manifest()["image_weights"]
        if recorded and source.fingerprint and recorded != source.fingerprint:
            raise InputError(f"{earlier} was trained with other image weights than {weights}. Name the same ones.")
        if (theirs := earlier.feature_spec()) and source.spec and theirs.shape != source.spec.shape:
            raise InputError(f"{earlier} was trained on features of shape {theirs.shape}, not {source.spec.shape}.")
        source = ImageSource(source.spec, source.fingerprint or recorded, source.weights or earlier.image_weights())
    _check_other_splits(corpus, source)
    return source


def require_origins(corpus: Corpus, parent: RunFolder, named: str | None) -> None:
    """Features of other weights would spoil what the parent has learnt, and nothing in them shows it.

    `named` is the user's word on what made a file that does not say so itself.
    """
    bare = [split.store.path for split in corpus.splits().values() if split.store and not split.store.origin]
    own, recorded = parent.image_weights(), parent.manifest()["image_weights"]
    if not (bare and (own or recorded)) or (named and named == own):
        return
    if named is None:
        raise InputError(
            f"{bare[0]} does not say which weights made it, and {parent} works only with "
            f"{own or 'those that it was trained with'}. Make the features with `mmnmt extract`, or, if those very "
            f"weights made them, add --set images.weights={own or 'FILE'}."
        )
    if weights_fingerprint(named) != (recorded or weights_fingerprint(str(own))):
        raise InputError(f"{parent} was trained with other image weights than {named}. Name the same ones.")


def _check_other_splits(corpus: Corpus, source: ImageSource) -> None:
    for name, split in corpus.splits().items():
        if split.photos and source.weights is None:
            raise InputError(
                f"data.{name} has photos, but it is unknown which weights made the training features. "
                f"Set images.weights to them, or give data.{name}.features."
            )
        if split.store is None or source.spec is None:
            continue
        if split.store.spec.shape != source.spec.shape:
            raise InputError(
                f"{split.store.path} has features of shape {split.store.spec.shape}, and the training data "
                f"{source.spec.shape}. Make all splits in the same way."
            )
        origin = split.store.origin
        if origin and source.fingerprint and origin.fingerprint != source.fingerprint:
            raise InputError(
                f"{split.store.path} was made by the weights {origin.weights}, and the training features by others. "
                "Extract all splits with the same weights."
            )
