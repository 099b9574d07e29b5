"""Turns a caller's photos or features into those that the runs were trained on, or refuses them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from mmnmt_tf.data.corpus import Split
from mmnmt_tf.data.line_features import LineFeatures, cached_line_features, features_of
from mmnmt_tf.data.shared_photos import SharedPhotos
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.encoders import weights_fingerprint
from mmnmt_tf.images.extractor import Extractor
from mmnmt_tf.images.photos import Photo
from mmnmt_tf.images.spec import FeatureSpec
from mmnmt_tf.images.store import FeatureStore, as_features
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import LoadedRun

Images = Sequence[Photo | None] | np.ndarray | FeatureStore
UNKNOWN_ORIGIN = "was trained on features of unknown origin, so it cannot read photos. Give it features instead"


class PhotoInputs:
    def __init__(self, runs: Sequence[LoadedRun]) -> None:
        self._runs = runs  # the multimodal ones

    def features(self, images: Images) -> LineFeatures:
        if isinstance(images, FeatureStore):
            self._check_store(images)
            self._require_origin(images)
            return LineFeatures(np.arange(len(images)), images.take)
        if isinstance(images, np.ndarray):
            array, spec = as_features(images)
            self._check_spec(spec, "The feature array")
            return LineFeatures(np.arange(len(images)), array.__getitem__)
        photos = [photo for photo in images if photo is not None]
        shared = SharedPhotos(photos, lambda new: as_features(self._extractor.features(new))[0])
        return LineFeatures.packed([photo is not None for photo in images], shared.fetch)

    def of_split(self, split: Split) -> LineFeatures:
        if split.store:  # the config names it, which is the user's word on its origin
            self._check_store(split.store)
        return features_of(split, self.weights() if split.photos else "")

    def of_photos(self, photos: Sequence[Path | None]) -> LineFeatures:
        return cached_line_features(photos, self.weights())

    def can_read_photos(self) -> bool:
        return all(run.folder.image_weights() for run in self._runs)

    def weights(self) -> str:
        """The image encoder's weights that made every run's training features."""
        named = []
        for run in self._runs:
            if (weights := run.folder.image_weights()) is None:
                raise InputError(
                    f"{run.folder} {UNKNOWN_ORIGIN}, or, if you know which weights made its features, repeat its "
                    "`mmnmt train` command with --set images.weights=THOSE. That does not train it again."
                )
            named.append(weights)
        fingerprint = weights_fingerprint(named[0])
        for run in self._runs:
            if _trained_with(run.folder) != fingerprint:
                raise InputError(
                    f"{run.folder} was trained with other image weights than {named[0]} holds. "
                    "Restore those weights, or leave this run out of the ensemble."
                )
        return named[0]

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self.weights())

    def _check_store(self, store: FeatureStore) -> None:
        self._check_spec(store.spec, str(store.path))
        weights = store.origin.weights if store.origin else store.named_weights
        for run in self._runs:
            # The run's own name for its weights needs no comparing, which would download them.
            if not weights or (not store.origin and weights == run.folder.image_weights()):
                continue
            recorded = _trained_with(run.folder)
            if recorded and recorded != (store.origin.fingerprint if store.origin else weights_fingerprint(weights)):
                raise InputError(
                    f"{store.path} was made by the weights {weights}, and {run.folder} was trained with "
                    f"others. Extract it again with --weights {run.folder.image_weights() or 'and those weights'}."
                )

    def _require_origin(self, store: FeatureStore) -> None:
        """Features of other weights give wrong translations, and nothing in them shows it."""
        if store.origin or store.named_weights:
            return
        for run in self._runs:
            own = run.folder.image_weights()
            if own or run.folder.manifest()["image_weights"]:
                raise InputError(
                    f"{store.path} does not say which weights made it, and {run.folder} works only with "
                    f"{own or 'those that it was trained with'}. Make the features with `mmnmt extract`, or, if "
                    f"those very weights made them, add --features-weights {own or 'and their file'}."
                )

    def _check_spec(self, spec: FeatureSpec, name: str) -> None:
        for run in self._runs:
            if run.spec and (spec.positions, spec.width) != (run.spec.positions, run.spec.width):
                raise InputError(
                    f"{name} has features of shape {spec.shape}, but {run.folder} was trained on {run.spec.shape}. "
                    "Make them as its training features were made."
                )


def _trained_with(run: RunFolder) -> str | None:
    """The fingerprint of the weights that made its training features, or that its user said did."""
    weights = run.image_weights()
    return run.manifest()["image_weights"] or (weights and weights_fingerprint(weights))
