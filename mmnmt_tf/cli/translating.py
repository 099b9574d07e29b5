"""The `translate` command."""

from pathlib import Path
from typing import Any

import click

from mmnmt_tf.cli import options
from mmnmt_tf.cli.sources import SourceFlags, source_options


@click.command()
@options.runs
@source_options
@click.option("--table", type=options.PATH, help="A CSV, TSV, JSON Lines or xlsx file, in place of --source.")
@options.source_column
@options.image_column
@options.encoding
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
    encoding: str | None,
    out: Path | None,
    keep_going: bool,
    glossary: Path | None,
    beam: int | None,
    n_best: int | None,
    batch_size: int,
    tokenized: bool,
    **flags: Any,
) -> None:
    """Translate lines or a table with a run, or with an ensemble of several. The same command resumes it."""
    from mmnmt_tf.translation.jobs.files import translate_lines, translate_table
    from mmnmt_tf.translation.jobs.job import Job

    source = SourceFlags(**flags)
    if beam and n_best and n_best > beam:
        raise click.UsageError(f"--n-best {n_best} needs a --beam of at least {n_best}.")
    if table and (n_best or source != SourceFlags(image_dir=source.image_dir)):
        raise click.UsageError("--table holds the sentences and the photos' names, and gets one translation a row.")
    if not table and (source_column or image_column):
        raise click.UsageError("--source-column and --image-column need --table.")
    if encoding and not table:
        raise click.UsageError("--encoding needs --table. Lines are read as UTF-8: convert them, as iconv does.")
    plugins = click.get_current_context().find_root().params["plugins"]
    job = Job(runs, out, glossary, keep_going, n_best, beam, batch_size, tokenized, plugins)
    if table:
        translate_table(job, table, source_column, image_column, source.image_dir, encoding)
    else:
        translate_lines(job, source)


COMMANDS = [translate]
