"""Writes the files that a user names, so that neither an input nor an earlier result can be lost."""

import errno
import fcntl
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import move_into_place

Place = Path | IO[bytes]  # a file's name, or a stream such as standard input
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def refuse_overwriting(out: Place, inputs: Iterable[Place | None]) -> None:
    """Links and redirections give one file many names, so this compares the files themselves."""
    if (written := _file_id(out)) and any(_file_id(each) == written for each in inputs if each):
        name = f"--out {out}" if isinstance(out, Path) else "Standard output"
        raise InputError(f"{name} would overwrite the input. Name another file.")


def replaced_file(out: Path | None) -> Path | None:
    """The file behind any links. None for what can only be written to: standard output, a pipe or a device."""
    if out is None or (out.exists() and _file_id(out) in (None, _file_id(sys.stdout.buffer))):
        return None
    return Path(os.path.realpath(out))


@contextmanager
def safe_output(out: Path | None) -> Iterator[IO[bytes]]:
    """What is written takes the place of `out` only if the block succeeds. None is standard output."""
    if out is None:
        yield sys.stdout.buffer
    elif (target := replaced_file(out)) is None:
        with out.open("ab") as file:
            yield file
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        aside = target.with_name(f".partial.{target.name}")
        with _locked(aside, out) as file:
            try:
                _copy_permissions(target, aside)
                file.truncate(0)  # a job that was killed has left its own
                yield file
                file.flush()
            except BaseException:
                aside.unlink(missing_ok=True)
                raise
            move_into_place(aside, target)


def write_now(file: IO[bytes], text: str) -> None:
    """Results are UTF-8 whatever the locale."""
    file.write(text.encode())
    file.flush()


def xml_characters(text: str) -> str:
    """Without those that XML cannot hold, even when they are escaped."""
    return _NOT_XML.sub("", text)


def _file_id(place: Place) -> tuple[int, int] | None:
    """None unless this is an ordinary file."""
    with suppress(OSError, ValueError):
        status = place.stat() if isinstance(place, Path) else os.fstat(place.fileno())
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None


@contextmanager
def _locked(aside: Path, out: Path) -> Iterator[IO[bytes]]:
    """The system frees the lock however its process ends."""
    busy = InputError(f"Another process is writing {out}. Wait for it, or choose another --out.")
    try:
        descriptor = os.open(aside, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except OSError as error:
        raise InputError(f"--out {out}: cannot write in its folder ({error.strerror}). Name another.") from None
    with os.fdopen(descriptor, "wb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise busy from None
        if _file_id(file) != _file_id(aside):  # the other has just moved it into place
            raise busy
        yield file


def _copy_permissions(target: Path, aside: Path) -> None:
    if not target.exists():
        return
    if not os.access(target, os.W_OK):  # renaming would succeed, against its owner's wish
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(target))
    status = target.stat()
    for owner in (-1, status.st_uid):  # a user may keep the group, but only root can keep another's name
        with suppress(OSError):
            os.chown(aside, owner, status.st_gid)
    with suppress(OSError):  # some file systems have no modes
        shutil.copystat(target, aside)
