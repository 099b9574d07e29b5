"""The command that lists the presets, or runs."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mmnmt_tf.cli import options
from mmnmt_tf.pretrained.checkpoints import PINNED, SETTINGS, WEIGHTS, local_file
from mmnmt_tf.pretrained.presets import PRESETS, preset

if TYPE_CHECKING:
    from mmnmt_tf.runs.folder import RunFolder


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1, type=options.PATH)
@click.option("--download", "names", multiple=True, metavar="NAME", help="Fetch what this preset needs, ahead of time.")
def models(runs: tuple[Path, ...], names: tuple[str, ...]) -> None:
    """List the presets, or the given runs, with their terms. Say which are ready to use without a network."""
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.runs.terms import describe_terms, terms_of

    for chosen in [preset(name) for name in names]:
        chosen.download()
    header = ["Name", "Languages", "Size", "Download", "Cached", "BLEU on Multi30K", "Terms"]
    folders = [RunFolder(run) for run in runs] or [RunFolder(path) for path in PRESETS.values()]
    rows = [header, *([*_cells(run), describe_terms(terms_of(run))] for run in folders)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    options.print_lines("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def _cells(run: RunFolder) -> list[str]:
    config, bleu = run.config(), run.manifest().get("card", {}).get("bleu", {})
    base, size = config.model.base, sum(path.stat().st_size for path in run.path.rglob("*") if path.is_file())
    return [
        str(run),
        f"{config.data.source_language} to {config.data.target_language}",
        f"{size / 1e6:.0f} MB",
        f"{base}, {PINNED[base].megabytes} MB" if base in PINNED else base or "none",
        "yes" if base is None or all(local_file(base, name) for name in (SETTINGS, WEIGHTS)) else "no",
        ", ".join(f"{score:.1f} on {test_set}" for test_set, score in bleu.items()),
    ]


COMMANDS = [models]
