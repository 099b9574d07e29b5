"""The rows of a job, from lines or from a table, and what can be wrong with one. It needs no TensorFlow."""

import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.data.tables import Record, Table
from mmnmt_tf.data.tables.base import cell_fault
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import check_photo
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.text.lines import check_aligned, printable
from mmnmt_tf.text.sentences import MAX_PIECES, TOO_MANY_PIECES, tokenize_line
from mmnmt_tf.text.tokenizers import make_tokenizer

log = logging.getLogger(__name__)

_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_CAPTION_NUMBER = re.compile(r"(\.\w{3,4})#\d+$")  # Flickr8k's token file has dog.jpg#0 to dog.jpg#4


class Row(NamedTuple):
    """One caption. A record that has several makes a row for each."""

    record: Record
    place: str  # the file and the line, for messages
    photo: Path | None = None
    photo_place: str | None = None  # if another file names the photo
    error: str = ""
    column: str = ""  # which of its record's captions it is, if there are several
    follows: bool = False  # another caption of its record


def table_rows(table: Table, path: Path, image_dir: Path) -> Iterator[Row]:
    names = table.source_names()
    for record in table.records():
        row = Row(record, f"{path}, {table.unit} {record.number}", photo_path(record.image, image_dir))
        if len(names) == 1:
            yield row
            continue
        sources = [record.source, *record.more_sources]  # a record that could not be parsed has only a blank one
        for index, (name, source) in enumerate(itertools.zip_longest(names, sources, fillvalue="")):
            yield row._replace(record=record._replace(source=source), column=name, follows=index > 0)


def photo_path(name: str, folder: Path) -> Path | None:
    """None for a blank, and for a URL, which is never fetched."""
    name = name.strip()
    return folder / _CAPTION_NUMBER.sub(r"\1", name) if name and not _URL.match(name) else None


def line_rows(
    lines: Iterator[str | None], origin: str, images: Sequence[Path | None] | FeatureStore | None, images_origin: str
) -> Iterator[Row | None]:
    """None passes through: it is a pause in a pipe. Blank lines at the end need no photo."""
    count = 0
    for line in lines:
        if line is None:
            yield None
            continue
        count += 1
        row = Row(Record(count, None, source=line), f"{origin}, line {count}")
        if images is not None and count > len(images):
            if line.strip() or isinstance(images, FeatureStore):
                check_aligned({origin: count + sum(each is not None for each in lines), images_origin: len(images)})
        elif isinstance(images, Sequence):
            row = row._replace(photo=images[count - 1], photo_place=f"{images_origin}, line {count}")
        yield row
    if images is not None and (isinstance(images, FeatureStore) or any(images[count:])):
        check_aligned({origin: count, images_origin: len(images)})


class RowChecker:
    def __init__(self, runs: Sequence[Path], has_features: bool = False) -> None:
        configs = [RunFolder(run).config() for run in runs]
        self.reads_photos = any(config.reads_photos for config in configs) and not has_features
        self._needs_photo = any(config.needs_photo for config in configs)
        self._tokenizer = make_tokenizer(configs[0].data.source_language, configs[0].text)
        self._count_pieces = RunFolder(runs[0]).piece_counter() if configs[0].text.subwords != "none" else None
        self._check_photo = lru_cache(maxsize=1000)(check_photo)  # a photo often has several captions
        self._told_of_urls = False

    def checked(self, row: Row) -> Row:
        """With its `error`, if it has one."""
        try:
            self._check(row)
        except InputError as error:
            return row._replace(error=printable(str(error)))
        return row

    def _check(self, row: Row) -> None:
        if row.record.fault:
            raise InputError(f"{row.place}: {row.record.fault}")
        place = f"{row.place}, {row.column}" if row.column else row.place
        if row.column and (fault := cell_fault(row.record.source)):
            raise InputError(f"{place}: {fault}")
        tokens = tokenize_line(self._tokenizer, row.record.source, place)
        if self._count_pieces and self._count_pieces(tokens) > MAX_PIECES:
            raise InputError(f"{place}: this {TOO_MANY_PIECES}")
        if _URL.match(row.record.image.strip()):
            self._note_url(row)
        elif self.reads_photos:
            self._check_photo_of(row, has_text=bool(tokens))

    def _note_url(self, row: Row) -> None:
        fix = "Download the photos, and name their files"
        if self._needs_photo:
            raise InputError(f"{row.place}: a photo's URL is not fetched, and the model needs a photo. {fix}.")
        if not self._told_of_urls:
            self._told_of_urls = True
            told = f"{row.place}: a photo's URL is not fetched, so such rows are translated from their text alone."
            log.warning(printable(f"{told} {fix}, to use them." if self.reads_photos else told))

    def _check_photo_of(self, row: Row, has_text: bool) -> None:
        place = row.photo_place or row.place
        if fault := cell_fault(row.record.image):
            raise InputError(f"{place}, the photo's name: {fault}")
        if row.photo:
            try:
                self._check_photo(row.photo)
            except InputError as error:
                raise InputError(f"{place}: {str(error).replace('The photo', 'the photo', 1)}") from None
        elif has_text and self._needs_photo:
            raise InputError(f"{place}: this names no photo, and the model needs one. Add its name.")
