import errno
import hashlib
import os
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from mmnmt_tf.errors import InputError
from mmnmt_tf.images import extractor
from mmnmt_tf.images.cache import cached_features
from mmnmt_tf.images.extractor import Extractor, extract_to_file
from mmnmt_tf.images.photos import load_photo
from mmnmt_tf.images.store import FeatureStore
from tests.corpora import output
from tests.images.fixtures import picture


@pytest.fixture(scope="module")
def built(keras_weights):
    return Extractor(keras_weights)


@pytest.fixture
def builds(built, monkeypatch, tmp_path):
    """Counts how often the network is asked for, and saves building it each time."""
    monkeypatch.setenv("MMNMT_CACHE", str(tmp_path / "cache"))
    with mock.patch.object(extractor, "Extractor", return_value=built) as constructor:
        yield constructor


@pytest.fixture
def weights(tmp_path):
    """With `builds`, only this file's bytes matter."""
    (tmp_path / "weights.h5").write_bytes(b"first")
    return str(tmp_path / "weights.h5")


def photos(folder, count):
    paths = [folder / f"{seed}.bmp" for seed in range(count)]
    for seed, path in enumerate(paths):
        picture(seed).save(path)
    return paths


def stop_after(limit, paths, out, weights):
    """A limit on file size makes a write fail part-way, as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with mock.patch.object(extractor, "tqdm"), pytest.raises(OSError, match="too large"):
            extract_to_file(paths, out, weights)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not out.exists()


def test_a_file_holds_each_photos_map_in_order(tmp_path, built, builds, weights, capsys):
    paths, out = photos(tmp_path, 9), tmp_path / "out [1]" / "maps.npy"
    extract_to_file(paths, out, weights)
    maps = np.load(out)
    assert (maps.dtype, maps.shape) == (np.float16, (9, 14, 14, 1024))
    np.testing.assert_allclose(maps, [built.features([path])[0] for path in paths], rtol=2e-3, atol=1e-4)
    assert list(out.parent.iterdir()) == [out]
    assert FeatureStore(out).origin == ("weights.h5", hashlib.sha256(b"first").hexdigest()[:24])
    printed = capsys.readouterr()
    assert (printed.out, "9/9" in printed.err) == ("", True)
    assert built.features([]).shape == (0, 14, 14, 1024)


KILLED = """
import os, signal, sys
from pathlib import Path
from mmnmt_tf.runtime import start_tensorflow
start_tensorflow()
from mmnmt_tf.images import extractor
extractor.tqdm.update = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
extractor.extract_to_file([Path(name) for name in sys.argv[3:]], Path(sys.argv[1]), sys.argv[2])
"""


@pytest.mark.slow
def test_extraction_resumes_after_a_kill(tmp_path, built, builds, keras_weights):
    paths, out = photos(tmp_path, 6), tmp_path / "maps.npy"
    killed = subprocess.run([sys.executable, "-c", KILLED, out, keras_weights, *paths], timeout=300, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not out.exists()
    with mock.patch.object(extractor, "load_photo", wraps=load_photo) as loads:
        extract_to_file(paths, out, keras_weights)
    assert 0 < loads.call_count < len(paths)
    np.testing.assert_array_equal(np.load(out), built.features(paths))


@pytest.mark.parametrize("limit", [50, 2_100_001])
def test_extraction_resumes_after_a_failed_write(tmp_path, built, builds, weights, limit):
    paths, out = photos(tmp_path, 6), tmp_path / "maps.npy"
    stop_after(limit, paths, out, weights)
    extract_to_file(paths, out, weights)
    np.testing.assert_array_equal(np.load(out), built.features(paths))


def test_other_photos_do_not_resume_a_partial_file(tmp_path, built, builds, weights):
    paths, out = photos(tmp_path, 5), tmp_path / "out [1]" / "maps.npy"
    stop_after(1_700_000, paths, out, weights)
    extract_to_file(paths[::-1], out, weights)
    np.testing.assert_array_equal(np.load(out), built.features(paths[::-1]))
    assert list(out.parent.iterdir()) == [out]


def test_refusals_come_before_the_network_is_built(tmp_path, builds, weights):
    paths, out = photos(tmp_path, 1), tmp_path / "maps.npy"
    with pytest.raises(InputError, match=r"gone\.jpg does not exist"):
        extract_to_file([*paths, tmp_path / "gone.jpg"], out, weights)
    with pytest.raises(InputError, match="is a folder"):
        extract_to_file(paths, tmp_path, weights)
    with (
        mock.patch.object(shutil, "disk_usage", return_value=mock.Mock(free=1000)),
        pytest.raises(OSError, match="No space left") as refusal,
    ):
        extract_to_file(paths, out, weights)
    assert refusal.value.errno == errno.ENOSPC
    assert builds.call_count == 0


def stored(features):
    return features.take(range(len(features.entries))).reshape(-1, 14, 14, 1024)


def test_the_cache_follows_the_bytes_of_each_photo_and_of_the_weights(tmp_path, built, builds, weights):
    paths = photos(tmp_path, 3)

    def extracted(listed):
        with mock.patch.object(extractor, "load_photo", wraps=load_photo) as loads:
            np.testing.assert_allclose(stored(cached_features(listed, weights)), built.features(listed), 2e-3, 1e-4)
        return loads.call_count - len(listed)

    assert extracted(paths[:2] * 5) == 2
    paths[0] = paths[0].rename(tmp_path / "moved.bmp")
    assert extracted(paths[::-1]) == 1
    before = paths[1].stat()
    picture(7).save(paths[1])  # The same size, and then the same date.
    os.utime(paths[1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert extracted(paths) == 1
    os.truncate(cached_features(paths, weights).entries[0], 500)
    assert extracted(paths) == 1
    Path(weights).write_bytes(b"other")
    assert extracted(paths) == 3


def test_two_callers_at_once_extract_once(tmp_path, built, builds, weights):
    paths = photos(tmp_path, 3)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: cached_features(paths, weights), range(2))
    assert (one.entries, builds.call_count) == (other.entries, 1)
    np.testing.assert_array_equal(stored(one), built.features(paths))


def test_pruning_deletes_only_our_entries_that_are_unused(tmp_path, builds, weights):
    paths = photos(tmp_path, 2)
    entries = cached_features(paths, weights).entries
    (mine := tmp_path / "cache" / "mine.txt").touch()
    for path in [*entries, mine]:
        os.utime(path, (0, 0))
    cached_features(paths[:1], weights)
    assert "0.8 MB        2 files  features" in output("cache")
    assert "Deleted 0.4 MB" in output("cache", "--prune", 30)
    assert [path.exists() for path in [*entries, mine]] == [True, False, True]
