import hashlib

import numpy as np
import pytest

from mmnmt_tf.errors import InputError
from mmnmt_tf.images import store
from mmnmt_tf.images.spec import Origin
from mmnmt_tf.images.store import FeatureStore, as_features, origin_note

MAPS = np.random.default_rng(0).random((3, 14, 14, 1024)).astype(np.float16)
LAYOUTS = {
    "channels last": MAPS,
    "channels first": np.einsum("nhwc->nchw", MAPS).copy(),
    "flat": MAPS.reshape(3, 196, 1024),
    "Fortran order": np.asfortranarray(MAPS),
}


def saved(folder, array):
    np.save(folder / "maps.npy", array)
    return folder / "maps.npy"


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f2"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_each_position(tmp_path, layout, dtype):
    array, rows = LAYOUTS[layout].astype(dtype), [2, 0, 2]
    features = FeatureStore(saved(tmp_path, array))
    features.check_finite()
    assert len(features) == 3
    assert features.take([]).shape == (0, 196, 1024)
    for maps in (features.take(rows), as_features(array[rows])[0]):
        assert (maps.dtype, maps.shape) == (np.float16, (3, 196, 1024))
        for y, x in [(0, 0), (0, 1), (3, 11), (13, 13)]:
            np.testing.assert_array_equal(maps[:, 14 * y + x], MAPS[rows, y, x])


@pytest.mark.parametrize(
    ("shape", "grid", "width"),
    [
        ((2048,), (1, 1), 2048),
        ((49, 8), (7, 7), 8),
        ((36, 5, 5), (5, 5), 36),
        ((2, 3, 8), (2, 3), 8),
        ((5, 8), (1, 5), 8),
    ],
)
def test_any_grid_and_width(tmp_path, shape, grid, width):
    features = FeatureStore(saved(tmp_path, np.zeros((3, *shape), np.float16)))
    assert features.spec == ("unknown", grid, width) and features.take([0]).shape == (1, grid[0] * grid[1], width)


def test_a_note_on_the_origin_changes_neither_the_array_nor_its_fingerprint(tmp_path):
    bare = saved(tmp_path, MAPS).read_bytes()
    (path := tmp_path / "noted.npy").write_bytes(bare + origin_note(Origin("imagenet", "abc")))
    assert FeatureStore(path).origin == ("imagenet", "abc") and FeatureStore(tmp_path / "maps.npy").origin is None
    assert FeatureStore(path).fingerprint() == hashlib.sha256(bare).hexdigest()
    np.testing.assert_array_equal(np.load(path), MAPS)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e6])
def test_values_that_float16_cannot_hold_are_refused_by_row(tmp_path, value):
    array = np.zeros((40, 196, 1024), np.float32)
    array[0, 0, 0] = -np.finfo(np.float16).max
    array[37, 195, 1023] = value
    with pytest.raises(InputError, match=r"maps\.npy, row 37 "):
        FeatureStore(saved(tmp_path, array)).check_finite()
    with pytest.raises(InputError, match="row 37 "):
        as_features(array)


def test_a_passed_check_holds_only_until_the_file_changes(tmp_path, monkeypatch):
    path = saved(tmp_path, MAPS)
    FeatureStore(path).check_finite()
    with monkeypatch.context() as patch:
        patch.delattr(store, "_check_finite")
        FeatureStore(path).check_finite()
    with pytest.raises(InputError, match="row 0"):
        FeatureStore(saved(tmp_path, MAPS * np.nan)).check_finite()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-1]),
        lambda path: np.save(path, np.array([{"a": "pickle"}])),
        lambda path: np.save(path, MAPS.astype(np.int16)),
    ],
    ids=["missing", "empty", "cut", "pickle", "integers"],
)
def test_other_files_are_refused_by_name(tmp_path, spoil):
    path = saved(tmp_path, MAPS)
    spoil(path)
    with pytest.raises(InputError, match=r"maps\.npy"):
        FeatureStore(path)
