"""Pretrained networks that turn a photo into features."""

from collections.abc import Sequence
from typing import Protocol

import tensorflow as tf

from mmnmt_tf.array_file import ArrayFile
from mmnmt_tf.images.encoders.resnet import load_resnet
from mmnmt_tf.images.encoders.siglip import SigLIP
from mmnmt_tf.images.encoders.sources import weights_file, weights_fingerprint
from mmnmt_tf.images.spec import RESNET50, SIGLIP_POOLED, FeatureSpec, spec_of_weights

__all__ = ["ImageEncoder", "load_encoder", "weights_fingerprint"]


class ImageEncoder(Protocol):
    spec: FeatureSpec
    batch_size: int  # small enough for the activations to stay in the processor's cache

    @property
    def resources(self) -> Sequence[object]:
        """What a SavedModel must track."""

    def forward(self, photos: tf.Tensor) -> tf.Tensor:
        """float32 RGB in 0..255, (N, 224, 224, 3) -> float32 (N, *spec.shape)."""


def load_encoder(weights: str) -> ImageEncoder:
    """`weights` is a value of `images.weights`."""
    spec = spec_of_weights(weights)
    if spec == RESNET50:
        return load_resnet(weights)
    return SigLIP(ArrayFile(weights_file(weights), "vision_model."), pooled=spec == SIGLIP_POOLED)
