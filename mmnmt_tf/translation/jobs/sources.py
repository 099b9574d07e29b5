"""What a command reads: sentences, their photos, and the runs. Imports wait, so that `--help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mmnmt_tf.errors import InputError
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.text.lines import STANDARD_INPUT, read_lines

if TYPE_CHECKING:
    from mmnmt_tf.images.store import FeatureStore
    from mmnmt_tf.translation.glossary import Entries
    from mmnmt_tf.translation.photo_inputs import Images
    from mmnmt_tf.translation.translator import Translator


@dataclass
class Sources:
    source: Path | None = None
    images: Path | None = None
    image_dir: Path | None = None
    features: Path | None = None
    features_weights: str | None = None
    text: str | None = None
    image: Path | None = None

    @property
    def origin(self) -> str:
        return "--text" if self.text is not None else str(self.source or STANDARD_INPUT)

    @property
    def images_origin(self) -> str:
        return str(self.images or self.features or "--image")

    def read_images(self, runs: Sequence[Path]) -> list[Path | None] | FeatureStore | None:
        """The photos' paths or the features, if the runs read any. The photos are not opened yet."""
        from mmnmt_tf.data.photo_list import read_photo_list
        from mmnmt_tf.images.store import FeatureStore
        from mmnmt_tf.runs.folder import RunFolder

        given = self.images or self.features or self.image
        configs = {run: RunFolder(run).config() for run in runs}
        needing = [run for run, config in configs.items() if config.needs_photo]
        if needing and not given:
            raise InputError(
                f"{needing[0]} is multimodal and needs photos. "
                "Add --images LIST --image-dir DIR, or --features FILE.npy, or --image PHOTO for --text."
            )
        if not (given and any(config.reads_photos for config in configs.values())):
            return None
        if self.features:
            store = FeatureStore(self.features, self.features_weights)
            store.check_finite()
            return store
        return read_photo_list(self.images, self.image_dir or self.images.parent) if self.images else [self.image]

    def read(self, runs: Sequence[Path]) -> tuple[list[str], Images | None]:
        """All sentences and their photos or features, checked against the runs before TensorFlow starts."""
        from mmnmt_tf.images.store import FeatureStore
        from mmnmt_tf.translation.jobs.rows import RowChecker, line_rows

        images = self.read_images(runs)
        sentences = read_lines(self.source) if self.text is None else [self.text]
        checker = RowChecker(runs, has_features=isinstance(images, FeatureStore))
        rows = list(filter(None, line_rows(iter(sentences), self.origin, images, self.images_origin)))
        if errors := [error for row in rows if (error := checker.checked(row).error)]:
            raise InputError("\n".join(errors))
        return sentences, [row.photo for row in rows] if isinstance(images, list) else images


def load_translator(runs: Sequence[Path], glossary: Path | None = None, gender: bool = True) -> Translator:
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.translation.glossary import glossary_for

    return translator_with_terms(runs, glossary_for(RunFolder(runs[0]), glossary), gender)


def translator_with_terms(runs: Sequence[Path], terms: Entries | None, gender: bool = True) -> Translator:
    from mmnmt_tf.runs.folder import RunFolder

    start_tensorflow(two_batches=RunFolder(runs[0]).config().model.base is not None)
    from mmnmt_tf.translation.pipeline import Pipeline
    from mmnmt_tf.translation.translator import Translator

    return Translator(Pipeline.load(runs, terms, gender=gender))
