"""What several subcommands share."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from mmnmt_tf.outputs import write_now

PATH = click.Path(path_type=Path)
runs = click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=PATH)
beam = click.option("--beam", type=click.IntRange(1, 1000), help="Beam size; 1 is greedy.  [default: the run's]")
data = click.option(
    "--data", type=PATH, envvar="MMNMT_DATA", default="data", help="Multi30K's folder.  [default: $MMNMT_DATA, ./data]"
)
settings = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a config key.")
source_column = click.option("--source-column", help="The table's captions.  [default: the run's source language]")
image_column = click.option("--image-column", help="The table's photo names.  [default: image, if there is one]")
encoding = click.option("--encoding", metavar="NAME", help="The table's, such as windows-1252.  [default: utf-8]")
glossary = click.option("--glossary", type=PATH, help="A table of terms and the translations that they must get.")
gender = click.option(
    "--no-gender", "gender", flag_value=False, default=True, help="Never take a person's gender from the photo."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.flush()
    write_now(sys.stdout.buffer, "".join(f"{line}\n" for line in lines))
