import os

from mmnmt_tf import storage


def test_a_cut_cache_entry_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("MMNMT_CACHE", str(tmp_path))
    assert storage.cached("kind", 1, lambda: ["first", "value"]) == ["first", "value"]
    (entry,) = tmp_path.glob("kind/*.json")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [storage.cached("kind", 1, lambda value=value: value) for value in ("second", "third")] == ["second"] * 2


def test_a_rename_is_flushed_to_its_folder(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append((os.fstat(descriptor).st_ino, path.exists())))
    storage.write_text(path := tmp_path / "file", "text")
    assert flushed == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]
