"""Encodes a photo once for all its sentences, although sorting by length puts them in different batches."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from mmnmt_tf.images.photos import Photo

MOST_BYTES = 200_000_000  # of features that wait for a later batch: 500 of the largest grids


class SharedPhotos:
    def __init__(self, photos: Sequence[Photo], encode: Callable[[list[Photo]], np.ndarray]) -> None:
        self._encode = encode
        # A Pillow image has no hash, so it is the same only as itself.
        self._keys = [photo if isinstance(photo, Hashable) else id(photo) for photo in photos]
        self._photos = dict(zip(self._keys, photos, strict=True))
        self._uses_left = Counter(self._keys)
        self._kept: dict[Hashable, np.ndarray] = {}

    def fetch(self, rows: np.ndarray) -> np.ndarray:
        """The features of these of the photos."""
        keys = [self._keys[row] for row in rows]
        found = {key: self._kept.pop(key) for key in set(keys) & self._kept.keys()}
        if new := [key for key in dict.fromkeys(keys) if key not in found]:
            found.update(zip(new, self._encode([self._photos[key] for key in new]), strict=True))
        self._uses_left.subtract(keys)
        for key, features in found.items():
            if self._uses_left[key] > 0 and (len(self._kept) + 1) * features.nbytes <= MOST_BYTES:
                self._kept[key] = features.copy()  # a view would keep its whole batch alive
        return np.stack([found[key] for key in keys])
