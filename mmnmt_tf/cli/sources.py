"""The flags that name sentences and their photos."""

from collections.abc import Callable
from dataclasses import dataclass

import click

from mmnmt_tf.cli import options
from mmnmt_tf.translation.jobs.sources import Sources, load_translator

__all__ = ["SourceFlags", "load_translator", "source_options"]

_SOURCE_OPTIONS = [
    click.option("--source", type=options.PATH, help="Raw sentences, one a line.  [default: standard input]"),
    click.option("--images", type=options.PATH, help="Each line's photo name."),
    click.option("--image-dir", type=options.PATH, help="The photos' folder.  [default: that of --images or --table]"),
    click.option("--features", type=options.PATH, help="Each line's features, as .npy."),
    click.option("--features-weights", help="The image weights that made them, if the file does not say."),
    click.option("--text", help="One sentence, in place of --source."),
    click.option("--image", type=options.PATH, help="Its photo."),
]


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


@dataclass
class SourceFlags(Sources):
    def __post_init__(self) -> None:
        if self.features_weights and not self.features:
            raise click.UsageError("--features-weights needs --features.")
        if sum(map(bool, (self.images, self.features, self.image))) > 1 or (self.source and self.text is not None):
            raise click.UsageError("Give one of --source and --text, and one of --images, --features and --image.")
