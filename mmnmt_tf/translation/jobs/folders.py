"""Translates the captions, titles and keywords of a folder's photos into a table, and into sidecars."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from mmnmt_tf.data.photo_captions.folder import (
    FIELDS,
    PHOTO_ENDINGS,
    RAW_ENDINGS,
    PhotoFiles,
    Texts,
    find_files,
    find_photos,
    read_texts,
    write_sidecar,
)
from mmnmt_tf.data.tables import Record, Result, Value
from mmnmt_tf.data.tables.base import result_names
from mmnmt_tf.data.tables.new_tables import ENDINGS, write_new_table
from mmnmt_tf.data.tables.text_files import check_encoding
from mmnmt_tf.errors import InputError
from mmnmt_tf.outputs import refuse_overwriting
from mmnmt_tf.text.lines import NOT_TEXT, printable
from mmnmt_tf.translation.jobs.job import Job, Task
from mmnmt_tf.translation.jobs.results import Results, by_record
from mmnmt_tf.translation.jobs.rows import Row
from mmnmt_tf.translation.jobs.running import Translated

log = logging.getLogger(__name__)


def translate_folder(job: Job, folder: Path, encoding: str | None, write_sidecars: bool) -> None:
    if job.out and job.out.suffix and job.out.suffix.lower() not in ENDINGS:
        raise InputError(f"--out {job.out}: the result is a table. Give a name that ends in {', '.join(ENDINGS)}.")
    check_encoding(encoding, folder)
    _check_kinds(folder)
    task = _FolderTask(job, folder, encoding, write_sidecars)
    job.run(Task(folder, task.rows, task.write))


def _check_kinds(folder: Path) -> None:
    endings = Counter(Path(name).suffix.lower() for _, names in find_files(folder) for name in names)
    if left_out := {ending: endings[ending] for ending in RAW_ENDINGS if endings[ending]}:
        listing = ", ".join(f"{count:,} {ending}" for ending, count in left_out.items())
        log.warning(f"These files are left out: {listing}. Export them as JPEG, with their metadata.")
    if not any(endings[ending] for ending in PHOTO_ENDINGS):
        raise InputError(f"{folder} holds no photos. Name a folder with files that end in {', '.join(PHOTO_ENDINGS)}.")


class _FolderTask:
    """A photo is a record, and each of its texts a row. Each keyword is one, so that each gets its own translation."""

    def __init__(self, job: Job, folder: Path, encoding: str | None, write_sidecars: bool) -> None:
        self._job, self._folder, self._encoding, self._write_sidecars = job, folder, encoding, write_sidecars
        self._data = job.configs[0].data
        self._photos = self._without_text = self._sidecars = 0

    def rows(self) -> Iterator[Row]:
        for number, files in enumerate(find_photos(self._folder), 1):
            if self._job.out:
                refuse_overwriting(self._job.out, [files.photo, files.txt, *files.xmps])
            texts, fault = self._read(files)
            captions = [(field, text) for field in FIELDS for text in texts.get(field, ())] or [(FIELDS[0], "")]
            photo = files.photo if any(texts.values()) else None
            for index, (field, text) in enumerate(captions):
                record = Record(number, files, text, fault=fault)
                yield Row(record, str(files.photo), photo, str(self._folder), column=field, follows=index > 0)

    def _read(self, files: PhotoFiles) -> tuple[Texts, str | None]:
        """The texts, and what is wrong if there is a fault."""
        try:
            texts = read_texts(files, self._data.source_language, self._encoding)
        except InputError as error:
            return {}, str(error).replace(f"The photo {files.photo}", "this", 1)
        sidecar = files.xmp_to_write
        places = [sidecar.resolve().parent, *filter(Path.exists, [sidecar])]
        if self._write_sidecars and any(texts.values()) and not all(os.access(each, os.W_OK) for each in places):
            return texts, f"{sidecar.name} cannot be written. Make it and its folder writable."
        return texts, None

    def write(self, chunks: Iterable[Translated], file: IO[bytes]) -> None:
        out = self._job.out
        tables = (map(self._finish, by_record(self._job.reviewer.results(chunk))) for chunk in chunks)
        write_new_table(["image", *FIELDS, *result_names(FIELDS)], tables, file, out.suffix.lower() if out else "")
        if self._without_text:
            log.info(f"No caption, title or keyword was found for {self._without_text:,} of {self._photos:,} photos.")
        if self._write_sidecars:
            log.info(f"Sidecars written: {self._sidecars:,}. A translation that a sidecar already had was kept.")

    def _finish(self, captions: Results) -> list[Value]:
        """Writes a photo's sidecar, and returns its row of the table."""
        first = captions[0][0]
        files: PhotoFiles = first.record.kept
        originals = {field: [row.record.source for row, _ in captions if row.column == field] for field in FIELDS}
        results = {field: [result for row, result in captions if row.column == field] for field in FIELDS}
        self._photos += 1
        self._without_text += not (first.record.source or first.error)
        if self._write_sidecars:
            # A field with a bad keyword waits whole, since a later job would not add to it.
            whole = {field: each for field, each in results.items() if all(result.translation for result in each)}
            translations = {field: list(dict.fromkeys(r.translation for r in each)) for field, each in whole.items()}
            if any(translations.values()):
                self._sidecars += write_sidecar(files.xmp_to_write, originals, translations, self._data.target_language)
        texts = [str(files.photo.relative_to(self._folder)), *(", ".join(each) for each in originals.values())]
        shown = [printable(text) if NOT_TEXT.search(text) else text for text in texts]  # a name need not be UTF-8
        return [*shown, *(cell for each in results.values() for cell in _joined(each))]


def _joined(results: list[Result]) -> Result:
    """One result for a list of keywords, with the lowest of their scores."""
    return Result(
        ", ".join(result.translation for result in results if result.translation),
        min((result.score for result in results if result.score is not None), default=None),
        " ".join(dict.fromkeys(result.error for result in results if result.error)),
        "; ".join(dict.fromkeys(result.review for result in results if result.review)),
    )
