"""Turns a caller's sentences and photos into what a pipeline reads."""

import logging
import os
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from mmnmt_tf.data.lines import check_aligned
from mmnmt_tf.data.moses import Moses
from mmnmt_tf.data.pictures import Pictures
from mmnmt_tf.data.sentences import tokenize_lines
from mmnmt_tf.decoding.pipeline import Pipeline
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.extractor import Extractor
from mmnmt_tf.images.photos import Photo
from mmnmt_tf.images.resnet import weights_fingerprint
from mmnmt_tf.images.store import FeatureStore, as_maps

log = logging.getLogger(__name__)

Images = Sequence[Photo | None] | np.ndarray | FeatureStore | None


class RawInputs:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._moses = Moses(pipeline.config.data.source_language, pipeline.config.text.lowercase)

    def prepare(self, sentences: Sequence[str], images: Images) -> tuple[list[str], Pictures]:
        if isinstance(sentences, str) or isinstance(images, str | bytes | os.PathLike | Image.Image):
            raise InputError('Give lists, as in translate(["A dog runs."], ["dog.jpg"]).')
        lines = tokenize_lines(self._moses, sentences, "The sentences")
        pictures = Pictures.none(len(lines))
        if self._pipeline.seeing and images is not None:
            check_aligned({"sentences": len(lines), "images": len(images)})
            pictures = self._pictures(images)
        without = [number for number, line in enumerate(lines, 1) if line and pictures.rows[number - 1] < 0]
        if without and self._pipeline.needs_photo:
            raise InputError(
                f"Line {without[0]} has no picture, and {self._pipeline.seeing[0].run} is multimodal. Give a photo "
                "or a feature map for each sentence, or train with data.missing_images=mask."
            )
        return lines, pictures

    def _pictures(self, images: Sequence[Photo | None] | np.ndarray | FeatureStore) -> Pictures:
        if isinstance(images, FeatureStore):
            return Pictures(np.arange(len(images)), images.take)
        if isinstance(images, np.ndarray):
            return Pictures(np.arange(len(images)), as_maps(images).__getitem__)
        photos = [photo for photo in images if photo is not None]
        present = [photo is not None for photo in images]
        return Pictures.packed(present, lambda rows: as_maps(self._extractor.maps([photos[row] for row in rows])))

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(image_weights(self._pipeline))


def image_weights(pipeline: Pipeline) -> str:
    """The ResNet weights that made every member's training features."""
    weights = pipeline.seeing[0].run.image_weights()
    fingerprint = weights_fingerprint(weights)
    for member in pipeline.seeing:
        recorded = member.run.manifest()["image_weights"]
        if recorded is None:
            log.warning(f"{member.run} was trained on ready-made features. Assuming that {weights} made them.")
        elif recorded != fingerprint:
            raise InputError(
                f"{member.run} was trained with other ResNet weights than {weights} holds. "
                "Restore those weights, or leave this run out of the ensemble."
            )
    return weights
