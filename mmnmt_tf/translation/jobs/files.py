"""The kinds of input that a job translates: lines, and tables."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from mmnmt_tf.data.tables import Columns, Record, Result, open_table, table_class
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.outputs import write_now
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.text.lines import unchecked_lines
from mmnmt_tf.translation.jobs.job import Job, Task
from mmnmt_tf.translation.jobs.journal import Found
from mmnmt_tf.translation.jobs.rows import Row, line_rows, table_rows
from mmnmt_tf.translation.jobs.running import Translated
from mmnmt_tf.translation.jobs.sources import Sources


def translate_lines(job: Job, sources: Sources) -> None:
    images = sources.read_images(job.runs)

    def rows() -> Iterator[Row | None]:
        lines = unchecked_lines(sources.source) if sources.text is None else iter([sources.text])
        return line_rows(lines, sources.origin, images, sources.images_origin)

    def lines_of(row: Row, found: Found) -> list[str]:
        if job.n_best:
            return [f"{row.record.number - 1} ||| {_one_line(text)} ||| {score:.6f}" for text, score in found]
        text = found[0][0] if found else ""
        return [_one_line(text) if sources.text is None else text]

    def write(chunks: Iterable[Translated], file: IO[bytes]) -> None:
        for chunk in chunks:
            write_now(file, "".join(f"{line}\n" for row, found in chunk for line in lines_of(row, found)))

    origin = (sources.source or sys.stdin.buffer) if sources.text is None else None
    job.run(Task(origin, rows, write, images if isinstance(images, FeatureStore) else None))


def translate_table(
    job: Job,
    path: Path,
    source_column: str | None,
    image_column: str | None,
    image_dir: Path | None,
    encoding: str | None,
) -> None:
    configs = [RunFolder(run).config() for run in job.runs]
    if table_class(path) is not table_class(job.out) if job.out else not table_class(path).is_text:
        raise InputError(
            f"A table comes back as the kind that it is. Add --out with a name that ends in {path.suffix}."
        )
    image_column = image_column or ("image" if any(config.needs_photo for config in configs) else None)
    columns = Columns(source_column or configs[0].data.source_language, image=image_column)
    table = open_table(path, columns, encoding)
    unread = [table]

    def rows() -> Iterator[Row]:
        opened = unread.pop() if unread else open_table(path, columns, encoding)
        return table_rows(opened, path, image_dir or path.parent)

    def write(chunks: Iterable[Translated], file: IO[bytes]) -> None:
        results = ([_result(row, found) for row, found in chunk] for chunk in chunks)
        table.write(results, file, job.out.suffix.lower() if job.out else "")

    job.run(Task(path, rows, write))


def _one_line(text: str) -> str:
    """Or all later lines would stand beside the wrong source."""
    return " ".join(text.splitlines())


def _result(row: Row, found: Found) -> tuple[Record, Result]:
    if not (found and row.record.source.strip()):
        return row.record, Result(error=row.error)
    text, score = found[0]
    return row.record, Result(text, round(score, 6))
