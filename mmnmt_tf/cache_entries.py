"""Lists and deletes what is in the cache. Its folder may hold the user's files too, so ours are known by name."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from mmnmt_tf.storage import cache_root

_DIGEST = "[0-9a-f]{24}"
_PARTIAL = r"(\.partial\.)?"  # what a killed writer left
_NOTE = rf"{_PARTIAL}{_DIGEST}\.json"


class Kind(NamedTuple):
    contents: str
    names: list[str]  # a pattern for each path that an entry has had in any release, within the kind's folder


KINDS = {
    "features": Kind(
        "features of photos",
        [
            rf"format-2/{_DIGEST}/[0-9a-f]{{2}}/{_PARTIAL}[0-9a-f]{{32}}\.float16",
            rf"{_DIGEST}\.npy",
            rf"\.{_DIGEST}\.npy\.{_DIGEST}\.partial",
        ],
    ),
    "exports": Kind("exports of runs that were served", [rf"{_DIGEST}/(\d+|\.partial\.\w+)"]),
    "int8": Kind("pretrained models, rounded to translate", [rf"{_PARTIAL}{_DIGEST}\.npy"]),
    "graphs": Kind("traced searches of pretrained models", [rf"{_PARTIAL}{_DIGEST}\.pb"]),
    "tokens": Kind("tokenised corpora", [_NOTE]),
    "checked": Kind("notes that files have passed their checks", [_NOTE, _DIGEST]),
    "fingerprints": Kind("hashes of large files", [_NOTE]),
}


class Entry(NamedTuple):
    path: Path  # a file, or the folder of one version of an export
    files: int
    size: int
    last_used: float


def cache_entries(kind: str) -> list[Entry]:
    entries = []
    for pattern in KINDS[kind].names:
        for path in _matching(cache_root() / kind, pattern.split("/")):
            with suppress(FileNotFoundError):  # another prune was quicker
                if not path.is_symlink() and path.is_dir() == (kind == "exports"):
                    entries.append(_measured(path))
    return entries


def prune_cache(days: float) -> int:
    """Delete the entries that were last used that long ago, and return their bytes."""
    freed, oldest = 0, time.time() - days * 24 * 3600
    for kind in KINDS:
        delete = _delete_export if kind == "exports" else Path.unlink
        for entry in cache_entries(kind):
            if entry.last_used <= oldest:
                with suppress(FileNotFoundError, Timeout):  # another process has deleted it, or is at work there
                    delete(entry.path)
                    freed += entry.size
    return freed


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    """The paths below `folder` whose names match one pattern at each level."""
    paths = [folder]
    for pattern in patterns:
        paths = [
            child for path in paths if path.is_dir() for child in path.iterdir() if re.fullmatch(pattern, child.name)
        ]
    return paths


def _measured(path: Path) -> Entry:
    files = [each.stat() for each in (path.rglob("*") if path.is_dir() else [path]) if each.is_file()]
    last_used = max((file.st_mtime for file in files), default=0)
    return Entry(path, len(files), sum(file.st_size for file in files), last_used)


def _delete_export(version: Path) -> None:
    """It loses its number first, so that no server can find half of it. The lock is that of `write_export`."""
    with FileLock(version.with_name(".lock"), blocking=False):
        if version.name.isdecimal():
            version = version.rename(version.with_name(f".partial.{time.time_ns()}"))
        shutil.rmtree(version)
