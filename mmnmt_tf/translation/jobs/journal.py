"""Keeps a job's finished rows beside its output, so that the same command can go on from them.

The file is JSON Lines. Its first line names the job, and each other holds one row's key and translations.
"""

import json
import logging
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import digest, file_stamp
from mmnmt_tf.translation.jobs.rows import Row

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_START = b'{"mmnmt": "finished rows", '


class Translation(NamedTuple):
    text: str
    score: float
    settled: Sequence[str] = ()  # for review: the words whose meaning the photo shows


Found = list[Translation]  # a row's, best first
Translate = Callable[[list[Row]], list[Found]]


@contextmanager
def resuming(translate: Translate, path: Path, job: str, like: IO[bytes]) -> Iterator[Translate]:
    """`job` is a hash of all but the rows that decides the translations. The journal is as private as `like`."""
    mode = stat.S_IMODE(os.fstat(like.fileno()).st_mode)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, mode), "r+b") as file:
        if not _START.startswith(file.read(len(_START))):
            raise InputError(f"{path} is in the way: finished rows are kept under that name. Choose another --out.")
        try:
            yield _Journal(file, path, job, translate).translate
        except BaseException:
            if path.stat().st_size:
                log.info(f"The finished rows are in {path}. Repeat the command to go on from them.")
            else:
                path.unlink()
            raise


class _Journal:
    """Gives back the kept rows in order, up to the first that is not the one asked for. From there on it writes."""

    def __init__(self, file: IO[bytes], path: Path, job: str, translate: Translate) -> None:
        self._file, self._path, self._translate = file, path, translate
        self._title = _START + f'"format_version": {FORMAT_VERSION}, "job": "{job}"}}\n'.encode()
        file.seek(0)
        first = file.readline(len(self._title))
        self._reading = first == self._title
        self._valid_bytes = len(first) if self._reading else 0
        if self._reading:
            log.info(f"Going on from the finished rows in {path}.")
        elif first:
            log.info(f"{path} was made with another model, glossary or settings, so this starts afresh.")

    def translate(self, rows: list[Row]) -> list[Found]:
        keys, results = list(map(_key, rows)), list[Found]()
        while self._reading and len(results) < len(rows):
            if (found := self._read(keys[len(results)])) is not None:
                results.append(found)
        if (kept := len(results)) < len(rows):
            results += self._translate(rows[kept:])
            self._write([{"key": key, "found": found} for key, found in zip(keys[kept:], results[kept:], strict=True)])
        return results

    def _read(self, key: str) -> Found | None:
        line = self._file.readline()
        with suppress(ValueError, LookupError, TypeError):  # a kill may have cut it short
            if line.endswith(b"\n") and (entry := json.loads(line))["key"] == key:
                found = [Translation(*each) for each in entry["found"]]
                self._valid_bytes += len(line)
                return found
        self._reading = False
        return None

    def _write(self, entries: list[dict[str, object]]) -> None:
        lines = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries).encode()
        self._file.seek(self._valid_bytes)
        self._file.truncate()
        self._valid_bytes += self._file.write(lines if self._valid_bytes else self._title + lines)
        self._file.flush()


def _key(row: Row) -> str:
    """The number counts, since it chooses a row of features."""
    photo = None
    with suppress(OSError, ValueError):  # a run that reads no photos needs none to exist
        photo = row.photo and file_stamp(row.photo)
    return digest(row.record.number, row.record.source, photo)
