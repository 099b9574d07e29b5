"""The features of a list of sentences, fetched a batch at a time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmnmt_tf.data.corpus import Split
from mmnmt_tf.images.cache import cached_features

Fetch = Callable[[np.ndarray], np.ndarray]  # rows -> float16 (n, positions, width)


class LineFeatures(NamedTuple):
    rows: np.ndarray  # for each sentence, what to ask `fetch` for; -1 if it has no photo
    fetch: Fetch | None = None

    @classmethod
    def none(cls, sentences: int) -> LineFeatures:
        return cls(np.full(sentences, -1))

    @classmethod
    def packed(cls, present: Sequence[bool], fetch: Fetch) -> LineFeatures:
        """For a `fetch` that numbers only the photos that are present."""
        return cls(np.where(present, np.cumsum(present) - 1, -1), fetch)

    def held(self) -> LineFeatures:
        """Fetched once, to be taken several times."""
        present = self.rows >= 0
        if self.fetch is None or not present.any():
            return self
        return self.packed(present.tolist(), self.fetch(self.rows[present]).__getitem__)

    def take(self, sentences: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Features, and which sentences have any. Sentence -1 is a filler."""
        rows = np.where(sentences >= 0, self.rows[sentences], -1)
        present = rows >= 0
        if self.fetch is None or not present.any():
            # A grid of one position makes the visual side nearly free.
            return np.zeros((len(rows), 1, width), np.float16), present
        fetched = self.fetch(rows[present])
        if present.all():
            return fetched, present
        features = np.zeros((len(rows), *fetched.shape[1:]), np.float16)
        features[present] = fetched
        return features, present


def features_of(split: Split, weights: str) -> LineFeatures:
    """Extracts the split's features unless the cache has them."""
    if split.store is not None:
        return LineFeatures(np.array(split.lines), split.store.take)
    if split.photos is None:
        return LineFeatures.none(len(split.source))
    return cached_line_features(split.photos, weights)


def cached_line_features(photos: Sequence[Path | None], weights: str) -> LineFeatures:
    store = cached_features([photo for photo in photos if photo], weights)
    return LineFeatures.packed([photo is not None for photo in photos], store.take)
