"""What kind of features a run reads, and where they came from."""

import math
from typing import Any, NamedTuple, Self

from mmnmt_tf.config.schema import SIGLIP_POOLED_WEIGHTS, SIGLIP_WEIGHTS


class FeatureSpec(NamedTuple):
    encoder: str  # the network's name, or "unknown" for features from elsewhere
    grid: tuple[int, int]  # rows and columns
    width: int

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        rows, columns = stored["grid"]
        return cls(stored["encoder"], (rows, columns), stored["width"])

    @property
    def positions(self) -> int:
        return math.prod(self.grid)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of one photo's features."""
        return *self.grid, self.width


class Origin(NamedTuple):
    """The weights that made a file of features."""

    weights: str  # a source's name, or a file's name without its folder
    fingerprint: str


RESNET50 = FeatureSpec("resnet50", (14, 14), 1024)
SIGLIP = FeatureSpec("siglip", (14, 14), 768)
SIGLIP_POOLED = FeatureSpec("siglip", (1, 1), 768)


def spec_of_weights(weights: str) -> FeatureSpec:
    """What the encoder with these weights makes of a photo."""
    return {SIGLIP_WEIGHTS: SIGLIP, SIGLIP_POOLED_WEIGHTS: SIGLIP_POOLED}.get(weights, RESNET50)
