from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmnmt_tf.data import shared_photos

KINDS = [Path("a.jpg"), b"bytes", Image.new("RGB", (1, 1))]


@pytest.mark.parametrize(("most_bytes", "expected"), [(1000, [0, 1, 2]), (0, [0, 1, 2, 0, 2, 1])])
def test_a_photo_is_encoded_once_while_there_is_room(monkeypatch, most_bytes, expected):
    monkeypatch.setattr(shared_photos, "MOST_BYTES", most_bytes)
    kinds, encoded = np.array([0, 0, 1, 2, 0, 2, 1]), []

    def encode(photos):
        encoded.extend(map(KINDS.index, photos))
        return np.array([[KINDS.index(photo)] for photo in photos])

    shared = shared_photos.SharedPhotos([KINDS[kind] for kind in kinds], encode)
    for rows in np.split(np.arange(7), [3, 5]):
        assert shared.fetch(rows)[:, 0].tolist() == kinds[rows].tolist()
    assert encoded == expected
