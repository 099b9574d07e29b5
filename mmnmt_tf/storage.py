"""Where things are kept, and how they are written so that a crash leaves the old version whole."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `~photos` is an ordinary name if there is no such user, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mmnmt"
    return user_path(os.environ.get("MMNMT_CACHE") or default)


def cache_dir(kind: str) -> Path:
    """The folder for one kind of cached work. `cache_entries.py` must know the names in it to prune them."""
    folder = cache_root() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def mark_used(entry: Path) -> None:
    with suppress(OSError):  # the cache may be read-only
        os.utime(entry)


def digest(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes whenever the file is written or replaced, even by a copy that keeps the modification time."""
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def flush_to_disk(path: Path) -> None:
    """A file's content, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(written: Path, path: Path) -> None:
    """Rename a file or a folder, such that a power cut leaves the old one or all of the new one."""
    for each in [*written.rglob("*"), written] if written.is_dir() else [written]:
        flush_to_disk(each)
    written.replace(path)
    flush_to_disk(path.parent)


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds. One writer at a time."""
    aside = path.with_name(f".partial.{path.name}")
    try:
        yield aside
        move_into_place(aside, path)
    finally:
        aside.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_aside(path) as aside:
        aside.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def cached[T](kind: str, key: Any, compute: Callable[[], T]) -> T:
    """The result of `compute`, which JSON must be able to hold. A damaged or read-only cache only costs time."""
    path = cache_root() / kind / f"{digest(key)}.json"
    with suppress(OSError, ValueError):
        mark_used(path)
        return json.loads(path.read_bytes())
    value = compute()
    with suppress(OSError), FileLock(cache_dir(kind) / ".lock"):
        write_json(path, value)
    return value
