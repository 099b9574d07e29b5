"""Translates a COCO file's captions.

A photo's captions are scattered over the file. To encode each photo once, they are translated photo by photo, and
put back in order afterwards. A temporary database on disk does that sorting in level memory.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from mmnmt_tf.data.coco import entries, write_with_captions
from mmnmt_tf.data.tables import Record
from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import file_stamp
from mmnmt_tf.text.lines import printable
from mmnmt_tf.translation.jobs.job import Job, Task
from mmnmt_tf.translation.jobs.rows import Row, photo_path
from mmnmt_tf.translation.jobs.running import Translated

log = logging.getLogger(__name__)

_TABLES = """
CREATE TABLE images (id TEXT PRIMARY KEY, name TEXT);
CREATE TABLE captions (number INTEGER PRIMARY KEY, id TEXT, image_id TEXT, caption TEXT);
CREATE TABLE translations (number INTEGER PRIMARY KEY, text TEXT);
"""
_BY_PHOTO = """
SELECT number, captions.id, image_id, caption, name FROM captions LEFT JOIN images ON image_id = images.id
ORDER BY name, number
"""


def translate_coco(job: Job, path: Path, image_dir: Path | None) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path. A pipe will not do, since it is read more than once.")
    if job.needs_photo and not image_dir:
        raise InputError("This model needs photos. Name their folder with --image-dir.")
    if image_dir and not image_dir.is_dir():
        raise InputError(f"--image-dir {image_dir} is not a folder. Name the photos' folder.")
    try:
        with closing(sqlite3.connect("")) as database:  # a file that has no name, and is gone when it is closed
            task = _CocoTask(job, path, image_dir, database)
            job.run(Task(path, task.rows, task.write))
    except sqlite3.OperationalError as error:
        raise InputError(
            f"The captions cannot be sorted on disk ({error}). Set TMPDIR to a folder with room."
        ) from None


class _CocoTask:
    def __init__(self, job: Job, path: Path, image_dir: Path | None, database: sqlite3.Connection) -> None:
        self._job, self._path, self._image_dir, self._database = job, path, image_dir, database
        self._stamp = file_stamp(path)
        database.executescript(_TABLES)
        database.executemany("INSERT INTO captions VALUES (NULL, ?, ?, ?)", map(_caption, entries(path, "annotations")))
        if not database.execute("SELECT count(caption) FROM captions").fetchone()[0]:
            raise InputError(
                f'{path} has no list "annotations" whose entries have a "caption". Name a COCO file of captions, such '
                "as captions_val2017.json, or use --table for JSON Lines."
            )
        if image_dir:
            self._read_images()
        elif any(config.reads_photos for config in job.configs):
            log.info("To translate with the photos, name their folder with --image-dir.")

    def _read_images(self) -> None:
        for entry in entries(self._path, "images"):
            key, name = str(_field(entry, "id")), str(_field(entry, "file_name") or _field(entry, "coco_url") or "")
            self._database.execute("INSERT OR IGNORE INTO images VALUES (?, ?)", (key, name))
            if self._database.execute("SELECT name FROM images WHERE id = ?", (key,)).fetchone()[0] != name:
                raise InputError(f'{self._path}: two "images" have the id {key}. Give each photo its own.')

    def rows(self) -> Iterator[Row]:
        for number, key, image_id, caption, name in self._database.execute(_BY_PHOTO):
            fault = None
            if caption is None:
                fault = 'this has no "caption" that is a string. Add one.'
            elif self._image_dir and name is None:
                fault = f'none of the "images" has its image_id, {image_id}. Add the photo there.'
            place = f"{self._path}, annotation {number}" + (f" (id {key})" if key else "")
            photo = photo_path(name, self._image_dir) if name and self._image_dir else None
            yield Row(Record(number, None, caption or "", image=name or "", fault=fault), place, photo)

    def write(self, chunks: Iterable[Translated], file: IO[bytes]) -> None:
        for chunk in chunks:
            for row, result in self._job.reviewer.results(chunk):
                self._database.execute(
                    "INSERT INTO translations VALUES (?, ?)", (row.record.number, result.translation)
                )
                if result.review:  # the file has no place for it
                    log.info(printable(f"{row.place}: to review: {result.review}"))
        if file_stamp(self._path) != self._stamp:
            raise InputError(f"{self._path} has changed while it was translated. Repeat the command.")
        in_order = self._database.execute("SELECT text FROM translations ORDER BY number")
        write_with_captions(self._path, (text for (text,) in in_order), file)


def _caption(annotation: Any) -> tuple[str, str, str | None]:
    key, caption = _field(annotation, "id"), _field(annotation, "caption")
    return (
        "" if key is None else str(key),
        str(_field(annotation, "image_id")),
        caption if isinstance(caption, str) else None,
    )


def _field(entry: Any, name: str) -> Any:
    return entry.get(name) if isinstance(entry, dict) else None
