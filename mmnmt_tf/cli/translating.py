"""The `translate` command."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmnmt_tf.cli import options
from mmnmt_tf.cli.sources import SourceFlags, load_translator, source_options
from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import without_graphs

if TYPE_CHECKING:
    from mmnmt_tf.images.store import FeatureStore
    from mmnmt_tf.translation.jobs.rows import Row
    from mmnmt_tf.translation.jobs.running import Translated


@click.command()
@options.runs
@source_options
@click.option("--table", type=options.PATH, help="A CSV, TSV, JSON Lines or xlsx file, in place of --source.")
@options.source_column
@options.image_column
@click.option("--out", type=options.PATH, help="The file to write.  [default: standard output]")
@click.option("--keep-going", is_flag=True, help="Translate around bad rows, and then exit with 1.")
@options.glossary
@options.beam
@click.option("--n-best", type=click.IntRange(1, 1000), help="Print this many, as: line ||| translation ||| score.")
@click.option("--batch-size", type=click.IntRange(1), default=192, show_default=True, help="Changes only the speed.")
@click.option("--tokenized", is_flag=True, help="Write lower-cased Moses tokens, as BLEU reads them.")
def translate(
    runs: tuple[Path, ...],
    table: Path | None,
    source_column: str | None,
    image_column: str | None,
    out: Path | None,
    keep_going: bool,
    glossary: Path | None,
    beam: int | None,
    n_best: int | None,
    batch_size: int,
    tokenized: bool,
    **flags: Any,
) -> None:
    """Translate lines or a table with a run, or with an ensemble of several."""
    source = SourceFlags(**flags)
    if beam and n_best and n_best > beam:
        raise click.UsageError(f"--n-best {n_best} needs a --beam of at least {n_best}.")
    if table and (n_best or source != SourceFlags(image_dir=source.image_dir)):
        raise click.UsageError("--table holds the sentences and the photos' names, and gets one translation a row.")
    if not table and (source_column or image_column):
        raise click.UsageError("--source-column and --image-column need --table.")
    for read in (table, glossary, source.source, source.images, source.features, source.image):
        if read and out and read.exists() and out.exists() and out.samefile(read):
            raise InputError(f"--out {out} would overwrite the input. Name another file.")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    search = {"n": n_best or 1, "beam": beam, "batch_size": batch_size, "tokenized": tokenized}
    job = _Job(runs, glossary, keep_going, search, one_caption=source.text is not None)
    if table:
        _translate_table(job, table, source_column, image_column, source.image_dir, out)
    else:
        _translate_lines(job, source, out, numbered=bool(n_best))


@dataclass
class _Job:
    runs: tuple[Path, ...]
    glossary: Path | None
    keep_going: bool
    search: dict[str, Any]  # for `Translator.n_best`
    one_caption: bool

    def run(
        self,
        rows: "Iterator[Row | None]",
        again: "Callable[[], Iterator[Row | None]] | None",
        store: "FeatureStore | None" = None,
    ) -> "Iterator[Translated]":
        """`again` reads the rows once more, if they can be. Then all are checked before any is translated."""
        from mmnmt_tf.translation.jobs.rows import RowChecker
        from mmnmt_tf.translation.jobs.running import checked_chunks, refuse_bad_rows, translated_chunks

        checker = RowChecker(self.runs, has_features=store is not None)
        total = refuse_bad_rows(again(), checker) if again and not self.keep_going else None
        translator = cache(lambda: load_translator(self.runs, self.glossary))

        def translate_rows(good: "list[Row]") -> Any:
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


def _translate_lines(job: _Job, flags: SourceFlags, out: Path | None, numbered: bool) -> None:
    from mmnmt_tf.data.tables.text_files import output, write_now
    from mmnmt_tf.images.store import FeatureStore
    from mmnmt_tf.text.lines import unchecked_lines
    from mmnmt_tf.translation.jobs.rows import line_rows

    images = flags.read_images(job.runs)

    def rows() -> "Iterator[Row | None]":
        lines = unchecked_lines(flags.source) if flags.text is None else iter([flags.text])
        return line_rows(lines, flags.origin, images, flags.images_origin)

    rereadable = flags.source.is_file() if flags.source else flags.text is not None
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


def _translate_table(
    job: _Job, path: Path, source_column: str | None, image_column: str | None, image_dir: Path | None, out: Path | None
) -> None:
    from mmnmt_tf.data.tables import Columns, Result, open_table, table_class
    from mmnmt_tf.data.tables.workbook import WorkbookTable
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.translation.jobs.rows import table_rows
    from mmnmt_tf.translation.jobs.running import BadRows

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

    def result(row: "Row", found: list[Any]) -> Result:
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


COMMANDS = [translate]
