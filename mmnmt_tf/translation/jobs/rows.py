"""The rows of a job, from lines or from a table, and what can be wrong with one. It needs no TensorFlow."""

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


class Row(NamedTuple):
    record: Record
    place: str  # the file and the line, for messages
    photo: Path | None = None
    photo_place: str | None = None  # if another file names the photo
    error: str = ""


def table_rows(table: Table, path: Path, image_dir: Path) -> Iterator[Row]:
    for record in table.records():
        name = record.image.strip()
        yield Row(record, f"{path}, {table.unit} {record.number}", image_dir / name if name else None)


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
        self._reads_photos = any(config.model.multimodal for config in configs) and not has_features
        self._needs_photo = any(config.needs_photo for config in configs)
        self._tokenizer = make_tokenizer(configs[0].data.source_language, configs[0].text)
        self._count_pieces = RunFolder(runs[0]).piece_counter() if configs[0].text.subwords != "none" else None
        self._check_photo = lru_cache(maxsize=1000)(check_photo)  # a photo often has several captions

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
        tokens = tokenize_line(self._tokenizer, row.record.source, row.place)
        if self._count_pieces and self._count_pieces(tokens) > MAX_PIECES:
            raise InputError(f"{row.place}: this {TOO_MANY_PIECES}")
        if not self._reads_photos:
            return
        place = row.photo_place or row.place
        if fault := cell_fault(row.record.image):
            raise InputError(f"{place}, the photo's name: {fault}")
        if row.photo:
            try:
                self._check_photo(row.photo)
            except InputError as error:
                raise InputError(f"{place}: {str(error).replace('The photo', 'the photo', 1)}") from None
        elif tokens and self._needs_photo:
            raise InputError(f"{place}: this names no photo, and the model needs one. Add its name.")
