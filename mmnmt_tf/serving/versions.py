"""Finds the versions of an export, and switches to a newer one once it is loaded and warm."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import native_notices_hidden
from mmnmt_tf.serving.served_model import ServedModel
from mmnmt_tf.storage import file_stamp

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0


class Versions:
    """A request takes `current` once and keeps that model to its end, so a switch never touches it."""

    def __init__(self, export_dir: Path) -> None:
        self._export_dir = export_dir
        self._failed: dict[Path, object] = {}  # each broken version, as its files then were
        if not (folders := self._newest_first()):
            if (export_dir / "saved_model.pb").exists():
                raise InputError(f"{export_dir} is one version of an export. Name the folder that holds it.")
            raise InputError(
                f"{export_dir} holds no <number>/saved_model.pb. Make one with: mmnmt export RUN --out DIR"
            )
        with native_notices_hidden():
            self.current = ServedModel(folders[0])

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(POLL_SECONDS):
                self.switch_if_newer()

        thread = threading.Thread(target=watch, name="versions", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def switch_if_newer(self) -> None:
        for folder in self._newest_first():
            if int(folder.name) <= self.current.version:
                return
            files = None
            try:
                # A version that was still being copied gets another try when its files change.
                files = sorted(file_stamp(path) for path in folder.rglob("*"))
                if self._failed.get(folder) == files:
                    continue
                self.current = ServedModel(folder)
            except Exception as error:  # whatever is wrong with it, the old version must go on serving
                self._failed[folder] = files
                log.error(f"Ignoring {folder}, and keeping version {self.current.version}: {error}")
            else:
                log.info(f"Now serving version {self.current.version}.")
                return

    def _newest_first(self) -> list[Path]:
        folders = [file.parent for file in self._export_dir.glob("*/saved_model.pb") if file.parent.name.isdecimal()]
        return sorted(folders, key=lambda folder: -int(folder.name))
