"""Commands that read sentences and photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mmnmt_tf.cli import options
from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import start_tensorflow

if TYPE_CHECKING:
    from mmnmt_tf.decoding.photo_inputs import Images
    from mmnmt_tf.decoding.translator import Translator

_SOURCE_OPTIONS = [
    click.option("--source", type=options.PATH, help="Raw sentences, one a line.  [default: standard input]"),
    click.option("--images", type=options.PATH, help="Each line's photo name."),
    click.option("--image-dir", type=options.PATH, help="The photos' folder.  [default: that of --images]"),
    click.option("--features", type=options.PATH, help="Each line's features, as .npy."),
    click.option("--text", help="One sentence, in place of --source."),
    click.option("--image", type=options.PATH, help="Its photo."),
]


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


@dataclass
class SourceFlags:
    source: Path | None = None
    images: Path | None = None
    image_dir: Path | None = None
    features: Path | None = None
    text: str | None = None
    image: Path | None = None

    def read(self, runs: Sequence[Path]) -> tuple[list[str], "Images | None"]:
        """The sentences and their photos or features, checked against the runs before TensorFlow starts."""
        from mmnmt_tf.data.lines import STANDARD_INPUT, align_files, check_aligned, checked_text, read_lines
        from mmnmt_tf.data.moses import Moses
        from mmnmt_tf.data.sentences import check_pieces, tokenize_lines
        from mmnmt_tf.runs.folder import RunFolder

        given = [path for path in (self.images, self.features, self.image) if path]
        if len(given) > 1 or (self.source and self.text is not None):
            raise click.UsageError("Give one of --source and --text, and one of --images, --features and --image.")
        configs = {run: RunFolder(run).config() for run in runs}
        multimodal = {run: config for run, config in configs.items() if config.model.multimodal}
        needing = [run for run, config in multimodal.items() if config.data.missing_images != "mask"]
        if needing and not given:
            raise InputError(
                f"{needing[0]} is multimodal and needs pictures. "
                "Add --images LIST --image-dir DIR, or --features FILE.npy, or --image PHOTO for --text."
            )
        origin = "--text" if self.text is not None else str(self.source or STANDARD_INPUT)
        sentences = read_lines(self.source) if self.text is None else checked_text([self.text], origin)
        first = configs[runs[0]]
        lines = tokenize_lines(Moses(first.data.source_language, first.text.lowercase), sentences, origin)
        if first.text.subwords != "none":
            check_pieces(RunFolder(runs[0]).count_pieces(lines), origin)
        if not (multimodal and given):
            return sentences, None
        images = self._images()
        if isinstance(images, list):
            # Every sentence keeps its line of output, and a blank one needs no photo.
            align_files({origin: list(sentences), str(given[0]): images})
            images += [None] * (len(sentences) - len(images))
        check_aligned({origin: len(sentences), str(given[0]): len(images)})
        return sentences, images

    def _images(self) -> Any:
        from mmnmt_tf.data.photo_list import check_listed, read_photo_list
        from mmnmt_tf.images.photos import check_photo
        from mmnmt_tf.images.store import FeatureStore

        if self.features:
            store = FeatureStore(self.features)
            store.check_finite()
            return store
        if self.images:
            photos = read_photo_list(self.images, self.image_dir or self.images.parent)
            check_listed(photos, self.images)
            return photos
        assert self.image
        check_photo(self.image)
        return [self.image]


def load_translator(runs: Sequence[Path]) -> "Translator":
    start_tensorflow()
    from mmnmt_tf.decoding.translator import Translator

    return Translator.load(*runs)


@click.command()
@options.runs
@source_options
@options.beam
@click.option("--n-best", type=click.IntRange(1, 1000), help="Print this many, as: line ||| translation ||| score.")
@click.option("--batch-size", type=click.IntRange(1), default=64, show_default=True, help="Changes only the speed.")
@click.option("--tokenized", is_flag=True, help="Write lower-cased Moses tokens, as BLEU reads them.")
def translate(
    runs: tuple[Path, ...], beam: int | None, n_best: int | None, batch_size: int, tokenized: bool, **flags: Any
) -> None:
    """Translate with a run, or with an ensemble of several."""
    if beam and n_best and n_best > beam:
        raise click.UsageError(f"--n-best {n_best} needs a --beam of at least {n_best}.")
    sentences, images = SourceFlags(**flags).read(runs)
    translator = load_translator(runs)
    found = translator.n_best(sentences, images, n_best or 1, beam=beam, batch_size=batch_size, tokenized=tokenized)
    options.print_lines(
        f"{line} ||| {text} ||| {score:.6f}" if n_best else text
        for line, hypotheses in enumerate(found)
        for text, score in hypotheses
    )


@click.command()
@click.option("--images", type=options.PATH, required=True, help="Photo names, one a line.")
@click.option("--image-dir", type=options.PATH, help="The photos' folder.  [default: that of --images]")
@click.option("--out", type=options.PATH, required=True, help="The .npy file to write.")
@click.option("--weights", default="imagenet", show_default=True, help="Or a file, or timm/resnet50.a1_in1k.")
def extract(images: Path, image_dir: Path | None, out: Path, weights: str) -> None:
    """Turn photos into ResNet-50 maps: float16 (N, 14, 14, 1024)."""
    from mmnmt_tf.data.lines import align_files
    from mmnmt_tf.data.photo_list import check_listed, read_photo_list, require_all

    listed = read_photo_list(images, image_dir or images.parent)
    align_files({str(images): listed})
    photos = require_all(listed, images)
    if not photos:
        raise InputError(f"{images} is empty. Name one photo on each line.")
    check_listed(photos, images)
    start_tensorflow()
    from mmnmt_tf.images.extractor import extract_to_file

    extract_to_file(photos, out, weights)


COMMANDS = [translate, extract]
