import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from mmnmt_tf import storage
from mmnmt_tf.cache_entries import cache_entries, prune_cache
from tests.corpora import output

KEY = "0123456789abcdef01234567"
EXPORT = [f"exports/{KEY}/1/saved_model.pb", f"exports/{KEY}/1/variables/variables.index"]
OURS = [
    f"features/format-2/{KEY}/ab/{'ab' * 16}.float16",
    f"features/format-2/{KEY}/ab/.partial.{'ab' * 16}.float16",
    f"features/{KEY}.npy",
    f"features/.{KEY}.npy.{KEY}.partial",
    f"checked/{KEY}",
    f"tokens/{KEY}.json",
    f"exports/{KEY}/.partial.model/saved_model.pb",
    *EXPORT,
]
THEIRS = [
    "features/train.npy",
    f"features/mine/{KEY}.npy",
    f"features/format-2/{KEY}/ab/notes.txt",
    "exports/shop/1/saved_model.pb",
    f"exports/{KEY}/notes.txt",
    "tokens/github.json",
    f"checked/{KEY[::-1]}/photo.jpg",
    "fingerprints",
]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MMNMT_CACHE", str(tmp_path))
    return tmp_path


def write(cache, names):
    for name in names:
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_bytes(b"x")


def left(cache):
    return {str(path.relative_to(cache)) for path in cache.rglob("*") if path.is_file() and path.name != ".lock"}


def test_only_our_own_entries_are_counted_and_deleted(cache):
    write(cache, OURS + THEIRS)
    storage.cached("checked", "a key", lambda: None)
    (cache / f"exports/{KEY}/2").symlink_to(cache / "exports/shop/1")
    assert " 4 files  features" in output("cache")
    output("cache", "--prune", 0)
    assert left(cache) == set(THEIRS)


def test_prunes_at_once_all_succeed(cache):
    names = [name.replace(KEY, f"{number:024x}") for number in range(40) for name in (f"tokens/{KEY}.json", *EXPORT)]
    write(cache, names)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(prune_cache, [0] * 4))
    assert not left(cache)


def test_an_export_stays_whole_while_any_of_it_is_in_use(cache):
    write(cache, EXPORT)
    os.utime(cache / EXPORT[1], (0, 0))
    assert prune_cache(30) == 0
    with FileLock(cache / f"exports/{KEY}/.lock"):
        assert prune_cache(0) == 0
    assert left(cache) == set(EXPORT)


def test_a_stopped_prune_leaves_no_version_to_serve_and_the_next_one_finishes(cache, monkeypatch):
    def stopped(folder):
        (folder / "variables/variables.index").unlink()
        raise KeyboardInterrupt

    write(cache, EXPORT)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "rmtree", stopped)
        prune_cache(0)
    assert not (cache / f"exports/{KEY}/1").exists()
    assert prune_cache(0) == 1 and not cache_entries("exports")
