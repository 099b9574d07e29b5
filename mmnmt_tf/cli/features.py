"""Commands on features, and on the cache that keeps them."""

from pathlib import Path

import click

from mmnmt_tf.cli import options
from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import start_tensorflow


@click.command()
@click.option("--images", type=options.PATH, required=True, help="Photo names, one a line.")
@click.option("--image-dir", type=options.PATH, help="The photos' folder.  [default: that of --images]")
@click.option("--out", type=options.PATH, required=True, help="The .npy file to write.")
@click.option("--weights", default="imagenet", show_default=True, help="Or any other value of images.weights.")
def extract(images: Path, image_dir: Path | None, out: Path, weights: str) -> None:
    """Turn photos into features: float16 (N, 14, 14, 1024) for ResNet-50."""
    from mmnmt_tf.data.photo_list import check_listed, read_photo_list, require_all
    from mmnmt_tf.text.lines import align_files

    listed = read_photo_list(images, image_dir or images.parent)
    align_files({str(images): listed})
    photos = require_all(listed, images)
    if not photos:
        raise InputError(f"{images} is empty. Name one photo on each line.")
    check_listed(photos, images)
    start_tensorflow()
    from mmnmt_tf.images.extractor import extract_to_file

    extract_to_file(photos, out, weights)


@click.command()
@click.option(
    "--prune",
    "days",
    type=click.FloatRange(0),
    metavar="DAYS",
    help="Delete what was last used that long ago. 0 deletes all.",
)
def cache(days: float | None) -> None:
    """Show or prune the cache. All that is in it can be made again."""
    from mmnmt_tf.cache_entries import KINDS, cache_entries, prune_cache
    from mmnmt_tf.storage import cache_root

    lines = [f"The cache is in {cache_root()}."]
    if days is not None:
        lines.append(f"Deleted {prune_cache(days) / 1e6:,.1f} MB.")
    for name, kind in KINDS.items():
        entries = cache_entries(name)
        size, files = sum(entry.size for entry in entries), sum(entry.files for entry in entries)
        lines.append(f"{size / 1e6:>10,.1f} MB {files:>8,} files  {kind.contents}")
    options.print_lines(lines)


COMMANDS = [extract, cache]
