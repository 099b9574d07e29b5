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
@click.option("--folder", type=options.PATH, help="Photos with captions in their metadata, in place of --source.")
@click.option("--coco", type=options.PATH, help="COCO's JSON file of captions, in place of --source.")
@click.option(
    "--source-column",
    "source_columns",
    multiple=True,
    metavar="NAME_OR_NUMBER",
    help="The table's captions. Repeat it for several.  [default: the run's source language]",
)
@options.image_column
@click.option("--no-header", is_flag=True, help="The table has none. Give its columns by number, from 1.")
@options.encoding
@click.option("--write-sidecars", is_flag=True, help="With --folder, also add the translations to .xmp files.")
@click.option("--out", type=options.PATH, help="The file to write.  [default: standard output]")
@click.option("--keep-going", is_flag=True, help="Translate around bad rows, and then exit with 1.")
@options.glossary
@options.gender
@options.beam
@click.option("--n-best", type=click.IntRange(1, 1000), help="Print this many, as: line ||| translation ||| score.")
@click.option("--batch-size", type=click.IntRange(1), default=192, show_default=True, help="Changes only the speed.")
@click.option("--tokenized", is_flag=True, help="Write lower-cased Moses tokens, as BLEU reads them.")
def translate(
    runs: tuple[Path, ...],
    table: Path | None,
    folder: Path | None,
    coco: Path | None,
    source_columns: tuple[str, ...],
    image_column: str | None,
    no_header: bool,
    encoding: str | None,
    write_sidecars: bool,
    out: Path | None,
    keep_going: bool,
    glossary: Path | None,
    gender: bool,
    beam: int | None,
    n_best: int | None,
    batch_size: int,
    tokenized: bool,
    **flags: Any,
) -> None:
    """Translate lines, a table, a folder of photos or a COCO file. The same command resumes it.

    Several runs make an ensemble.
    """
    from mmnmt_tf.translation.jobs.coco import translate_coco
    from mmnmt_tf.translation.jobs.files import ColumnFlags, translate_lines, translate_table
    from mmnmt_tf.translation.jobs.folders import translate_folder
    from mmnmt_tf.translation.jobs.job import Job

    source = SourceFlags(**flags)
    if beam and n_best and n_best > beam:
        raise click.UsageError(f"--n-best {n_best} needs a --beam of at least {n_best}.")
    given = [flag for flag, path in {"--table": table, "--folder": folder, "--coco": coco}.items() if path]
    if len(given) > 1:
        raise click.UsageError("Give one of --table, --folder and --coco.")
    if given and (n_best or source != SourceFlags(image_dir=None if folder else source.image_dir)):
        raise click.UsageError(f"{given[0]} holds the sentences and the photos' names, and gets one translation a row.")
    if not table and (source_columns or image_column or no_header):
        raise click.UsageError("--source-column, --image-column and --no-header need --table.")
    if no_header and not source_columns:
        raise click.UsageError("--no-header needs the captions' column, counted from 1, as in --source-column 1.")
    if encoding and not (table or folder):
        raise click.UsageError("--encoding needs --table or --folder. All else is UTF-8: convert it, as iconv does.")
    if write_sidecars and not folder:
        raise click.UsageError("--write-sidecars needs --folder.")
    if coco and not out:
        raise click.UsageError("--coco needs --out, with a name for the translated file.")
    plugins = click.get_current_context().find_root().params["plugins"]
    job = Job(runs, out, glossary, keep_going, n_best, beam, batch_size, tokenized, plugins, gender)
    if table:
        translate_table(job, table, ColumnFlags(source_columns, image_column, no_header), source.image_dir, encoding)
    elif folder:
        translate_folder(job, folder, encoding, write_sidecars)
    elif coco:
        translate_coco(job, coco, source.image_dir)
    else:
        translate_lines(job, source)


COMMANDS = [translate]
