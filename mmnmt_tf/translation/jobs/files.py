"""The kinds of input that a job translates: lines, and tables."""

import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from mmnmt_tf.data.tables import Columns, NumberedColumns, Record, Value, open_table, table_class
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.outputs import write_now
from mmnmt_tf.text.lines import printable, unchecked_lines
from mmnmt_tf.translation.jobs.job import Job, Task
from mmnmt_tf.translation.jobs.journal import Found
from mmnmt_tf.translation.jobs.results import by_record
from mmnmt_tf.translation.jobs.rows import Row, line_rows, table_rows
from mmnmt_tf.translation.jobs.running import Translated
from mmnmt_tf.translation.jobs.sources import Sources

log = logging.getLogger(__name__)


class ColumnFlags(NamedTuple):
    """Names, or numbers from 1."""

    sources: Sequence[str] = ()
    image: str | None = None
    no_header: bool = False


def translate_lines(job: Job, sources: Sources) -> None:
    images = sources.read_images(job.runs)

    def rows() -> Iterator[Row | None]:
        lines = unchecked_lines(sources.source) if sources.text is None else iter([sources.text])
        return line_rows(lines, sources.origin, images, sources.images_origin)

    def lines_of(row: Row, found: Found) -> list[str]:
        if job.n_best:
            return [f"{row.record.number - 1} ||| {_one_line(text)} ||| {score:.6f}" for text, score, _ in found]
        text = found[0].text if found else ""
        return [_one_line(text) if sources.text is None else text]

    def write(chunks: Iterable[Translated], file: IO[bytes]) -> None:
        for chunk in chunks:
            write_now(file, "".join(f"{line}\n" for row, found in chunk for line in lines_of(row, found)))

    origin = (sources.source or sys.stdin.buffer) if sources.text is None else None
    features = images if isinstance(images, FeatureStore) else None
    job.run(Task(origin, rows, write, features, reviewed=False))


def translate_table(job: Job, path: Path, columns: ColumnFlags, image_dir: Path | None, encoding: str | None) -> None:
    if table_class(path) is not table_class(job.out) if job.out else not table_class(path).is_text:
        raise InputError(
            f"A table comes back as the kind that it is. Add --out with a name that ends in {path.suffix}."
        )
    layout = _layout(job, columns)
    table = open_table(path, layout, encoding)
    unread = [table]
    if table.header and layout.source.isdecimal():  # or a forgotten flag would leave a caption out in silence
        name = printable(table.source_names()[0][:60])
        log.warning(f'The header calls column {layout.source} "{name}". If that is a caption, add --no-header.')

    def rows() -> Iterator[Row]:
        opened = unread.pop() if unread else open_table(path, layout, encoding)
        return table_rows(opened, path, image_dir or path.parent)

    def with_cells(chunk: Translated) -> Iterator[tuple[Record, list[Value]]]:
        for captions in by_record(job.reviewer.results(chunk)):
            yield captions[0][0].record, [cell for _, result in captions for cell in result]

    def write(chunks: Iterable[Translated], file: IO[bytes]) -> None:
        table.write(map(with_cells, chunks), file, job.out.suffix.lower() if job.out else "")

    job.run(Task(path, rows, write))


def _layout(job: Job, columns: ColumnFlags) -> Columns:
    first, *more = columns.sources or [job.configs[0].data.source_language]
    image = columns.image or ("image" if job.needs_photo else None)
    return (NumberedColumns if columns.no_header else Columns)(first, image=image, more_sources=more)


def _one_line(text: str) -> str:
    """Or all later lines would stand beside the wrong source."""
    return " ".join(text.splitlines())
