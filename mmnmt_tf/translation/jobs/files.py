"""Translates lines or a table into a file."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from mmnmt_tf.data.tables import Columns, Result, open_table, table_class
from mmnmt_tf.data.tables.text_files import output, write_now
from mmnmt_tf.data.tables.workbook import WorkbookTable
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import without_graphs
from mmnmt_tf.text.lines import unchecked_lines
from mmnmt_tf.translation.jobs.rows import Row, RowChecker, line_rows, table_rows
from mmnmt_tf.translation.jobs.running import BadRows, Translated, checked_chunks, refuse_bad_rows, translated_chunks
from mmnmt_tf.translation.jobs.sources import Sources, load_translator


@dataclass
class Job:
    runs: tuple[Path, ...]
    glossary: Path | None
    keep_going: bool
    search: dict[str, Any]  # for `Translator.n_best`
    one_caption: bool

    def run(
        self,
        rows: Iterator[Row | None],
        again: Callable[[], Iterator[Row | None]] | None,
        store: FeatureStore | None = None,
    ) -> Iterator[Translated]:
        """`again` reads the rows once more, if they can be. Then all are checked before any is translated."""

        checker = RowChecker(self.runs, has_features=store is not None)
        total = refuse_bad_rows(again(), checker) if again and not self.keep_going else None
        translator = cache(lambda: load_translator(self.runs, self.glossary))

        def translate_rows(good: list[Row]) -> Any:
            images = (
                [row.photo for row in good] if store is None else store.part([row.record.number - 1 for row in good])
            )
            loaded = translator()
            with without_graphs() if self.one_caption else nullcontext():
                return loaded.n_best([row.record.source for row in good], images, **self.search)

        chunks = checked_chunks(rows, checker if total is None else None, self.keep_going)
        translated = translated_chunks(chunks, translate_rows, total)
        # The first chunk now, so that a run that cannot be loaded fails before any output is replaced.
        return itertools.chain(list(itertools.islice(translated, 1)), translated)


def translate_lines(job: Job, sources: Sources, out: Path | None, numbered: bool) -> None:

    images = sources.read_images(job.runs)

    def rows() -> Iterator[Row | None]:
        lines = unchecked_lines(sources.source) if sources.text is None else iter([sources.text])
        return line_rows(lines, sources.origin, images, sources.images_origin)

    rereadable = sources.source.is_file() if sources.source else sources.text is not None
    chunks = job.run(rows(), rows if rereadable else None, images if isinstance(images, FeatureStore) else None)
    with output(out) as file:
        for chunk in chunks:
            if numbered:
                lines = [
                    f"{row.record.number - 1} ||| {text} ||| {score:.6f}"
                    for row, found in chunk
                    for text, score in found
                ]
            else:
                lines = [found[0].text if found else "" for _, found in chunk]
            write_now(file, "".join(f"{line}\n" for line in lines))


def translate_table(
    job: Job, path: Path, source_column: str | None, image_column: str | None, image_dir: Path | None, out: Path | None
) -> None:

    configs = [RunFolder(run).config() for run in job.runs]
    if table_class(path) is not table_class(out) if out else table_class(path) is WorkbookTable:
        raise InputError(
            f"A table comes back as the kind that it is. Add --out with a name that ends in {path.suffix}."
        )
    needs_photo = any(config.model.multimodal and config.data.missing_images != "mask" for config in configs)
    image_column = image_column or ("image" if needs_photo else None)
    columns = Columns(source_column or configs[0].data.source_language, image=image_column)
    table, folder = open_table(path, columns), image_dir or path.parent
    again = (lambda: table_rows(open_table(path, columns), path, folder)) if path.is_file() else None
    chunks, bad_rows = job.run(table_rows(table, path, folder), again), None

    def result(row: Row, found: list[Any]) -> Result:
        return (
            Result(found[0].text, round(found[0].score, 6))
            if found and row.record.source.strip()
            else Result(error=row.error)
        )

    with table.writing(out) as write:
        try:
            for chunk in chunks:
                write((row.record, result(row, found)) for row, found in chunk)
        except BadRows as error:  # a workbook is saved only if this block ends well
            bad_rows = error
    if bad_rows:
        raise bad_rows
