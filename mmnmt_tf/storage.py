"""Where things are kept, and how they are written so that a crash leaves the old version whole."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

T = TypeVar("T")


def cache_dir(kind: str) -> Path:
    """The folder for one kind of cached work. Everything in it can be made again."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mmnmt"
    folder = Path(os.environ.get("MMNMT_CACHE") or default).expanduser() / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds. One writer at a time."""
    aside = path.with_name(f".partial.{path.name}")
    try:
        yield aside
        with aside.open("rb+") as written:
            os.fsync(written.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with written_aside(path) as aside:
        aside.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def cached(kind: str, key: Any, compute: Callable[[], T]) -> T:
    """The result of `compute`, which JSON must be able to hold, computed once for each `key`."""
    path = cache_dir(kind) / f"{digest(key)}.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_json(path, compute())
    return json.loads(path.read_bytes())
