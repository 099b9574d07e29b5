"""The command that lists the presets."""

import click

from mmnmt_tf.cli import options
from mmnmt_tf.pretrained.checkpoints import PINNED
from mmnmt_tf.pretrained.presets import PRESETS, Preset, preset


@click.command()
@click.option("--download", "names", multiple=True, metavar="NAME", help="Fetch what this preset needs, ahead of time.")
def models(names: tuple[str, ...]) -> None:
    """List the presets, and say which are ready to use without a network."""
    for chosen in [preset(name) for name in names]:
        chosen.download()
    header = ["Name", "Languages", "In the package", "Download", "Cached", "BLEU on Multi30K", "Terms"]
    rows = [header, *(_cells(preset(name)) for name in PRESETS)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    options.print_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cells(each: Preset) -> list[str]:
    return [
        each.name,
        each.languages,
        f"{each.megabytes:.0f} MB",
        f"{each.base}, {PINNED[each.base].megabytes} MB" if each.base else "none",
        "yes" if each.is_ready() else "no",
        ", ".join(f"{score:.1f} on {test_set}" for test_set, score in each.bleu.items()),
        each.terms,
    ]


COMMANDS = [models]
