"""The feature maps of a list of sentences, fetched a batch at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mmnmt_tf.data.corpus import Split
from mmnmt_tf.images.extractor import cached_features
from mmnmt_tf.images.store import CHANNELS, FeatureStore


class Pictures(NamedTuple):
    rows: np.ndarray  # for each sentence, what to ask `fetch` for; -1 if it has no photo
    fetch: Callable[[np.ndarray], np.ndarray] | None = None  # rows -> float16 (n, positions, channels)

    @classmethod
    def none(cls, sentences: int) -> "Pictures":
        return cls(np.full(sentences, -1))

    @classmethod
    def packed(cls, present: Sequence[bool], fetch: Callable[[np.ndarray], np.ndarray]) -> "Pictures":
        """For a `fetch` that numbers only the photos that are present."""
        return cls(np.where(present, np.cumsum(present) - 1, -1), fetch)

    def take(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features, and which sentences have any. Sentence -1 is a filler."""
        rows = np.where(sentences >= 0, self.rows[sentences], -1)
        present = rows >= 0
        if self.fetch is None or not present.any():
            # A grid of one position makes the visual side nearly free.
            return np.zeros((len(rows), 1, CHANNELS), np.float16), present
        maps = self.fetch(rows[present])
        if present.all():
            return maps, present
        features = np.zeros((len(rows), *maps.shape[1:]), np.float16)
        features[present] = maps
        return features, present


def pictures_of(split: Split, weights: str) -> Pictures:
    """Extracts the split's features unless the cache has them."""
    if split.store is not None:
        return Pictures(np.array(split.lines), split.store.take)
    if split.photos is None:
        return Pictures.none(len(split.source))
    store = FeatureStore(cached_features([photo for photo in split.photos if photo], weights))
    return Pictures.packed([photo is not None for photo in split.photos], store.take)
