"""Reads a subcorpus, of which a split may join several: aligned files, a table, or a split of Multi30K."""

import os
from collections.abc import Sequence, Sized
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.config import Config
from mmnmt_tf.config.schema import SplitFiles
from mmnmt_tf.data.multi30k import SPLITS, Multi30K
from mmnmt_tf.data.photo_list import read_photo_list
from mmnmt_tf.data.tables import Columns, open_table, table_class
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.text.lines import align_files, printable, read_lines


class Origin(NamedTuple):
    """Where one side of a subcorpus was read."""

    name: str  # such as "train.en, line"
    numbers: Sequence[int]  # of each pair there

    def of(self, pair: int) -> str:
        return f"{self.name} {self.numbers[pair]}"


class Subcorpus(NamedTuple):
    source: list[str]
    target: list[str]
    photos: list[Path | None] | None  # None if the config does not look at them
    store: FeatureStore | None
    origins: dict[str, Origin]  # of "source", "target" and "photos"
    weight: float


def read_subcorpora(config: Config, name: str, data_dir: Path) -> list[Subcorpus]:
    """Those of the split "train", "val" or "test". There are none if the config has no such split."""
    data = config.data
    listed: list[SplitFiles] = list(data.train) if name == "train" else [getattr(data, name)]
    if not (listed[0].has_text or data.train[0].has_text):
        listed[0] = _multi30k_files(config, listed[0], SPLITS[name], Multi30K(data_dir))
    return [
        _read_table(config, files) if files.table else _read_files(config, files, data_dir)
        for files in listed
        if files.has_text
    ]


def _multi30k_files(config: Config, given: SplitFiles, stem: str, multi30k: Multi30K) -> SplitFiles:
    source, target = multi30k.text(stem, config.data.source_language), multi30k.text(stem, config.data.target_language)
    for path in (source, target):
        if not path.exists():
            raise multi30k.missing(path)
    images = None if given.features else given.images or multi30k.photo_list(stem)
    return given.model_copy(update={"source": source, "target": target, "images": images})


def _wants_photos(config: Config) -> bool:
    return config.model.multimodal or config.data.missing_images == "skip"


def _read_files(config: Config, files: SplitFiles, data_dir: Path) -> Subcorpus:
    assert files.source and files.target
    source = read_lines(files.source)
    target = source if files.target == files.source else read_lines(files.target)
    contents: dict[str, Sized] = {str(files.source): source, str(files.target): target}
    photos, store, image_dir = None, None, config.data.image_dir or Multi30K(data_dir).images
    if files.images and _wants_photos(config):
        photos = read_photo_list(files.images, image_dir)
        contents[str(files.images)] = photos
    if files.features and config.model.multimodal:
        store = FeatureStore(files.features)
        contents[str(files.features)] = store
    for path, lines in ((files.source, source), (files.target, target)):
        if not any(line.strip() for line in lines):
            raise InputError(f"{path} is empty. Put one sentence on each line.")
    align_files(contents)
    paths = {"source": files.source, "target": files.target, "photos": files.images}
    origins = {side: Origin(f"{path}, line", range(1, len(source) + 1)) for side, path in paths.items()}
    if photos is not None:
        photos = _those_found(config, photos, origins["photos"], image_dir)
    return Subcorpus(source, target, photos, store, origins, files.weight)


def _read_table(config: Config, files: SplitFiles) -> Subcorpus:
    assert files.table
    data = config.data
    required = config.needs_photo or data.missing_images == "skip"
    columns = Columns(
        source=data.source_column or data.source_language,
        target=data.target_column or data.target_language,
        image=data.image_column or ("image" if required else None),
    )
    table = open_table(files.table, columns, data.encoding if table_class(files.table).is_text else None)
    records = [each for each in table.records() if each.fault or each.source.strip() or each.target.strip()]
    origin = Origin(f"{files.table}, {table.unit}", [record.number for record in records])
    if faults := [f"{origin.of(pair)}: {record.fault}" for pair, record in enumerate(records) if record.fault]:
        raise InputError("\n".join(faults))
    if not records:
        raise InputError(f"{files.table} has no rows below its header. Put a caption and its translation in each.")
    photos, image_dir = None, data.image_dir or files.table.parent
    if _wants_photos(config) and (required or any(record.image.strip() for record in records)):
        listed = [image_dir / name if (name := record.image.strip()) else None for record in records]
        photos = _those_found(config, listed, origin, image_dir)
    source, target = [record.source for record in records], [record.target for record in records]
    return Subcorpus(source, target, photos, None, dict.fromkeys(("source", "target", "photos"), origin), files.weight)


def _those_found(config: Config, listed: list[Path | None], origin: Origin, image_dir: Path) -> list[Path | None]:
    found = [photo if photo and os.path.isfile(photo) else None for photo in listed]  # noqa: PTH113  A name may be too long.
    if not any(found):
        first_name = printable(str(listed[0] or "this photo"))
        raise InputError(
            f"{origin.of(0)}: neither {first_name} nor any other in the list exists. Put the photos "
            f"in {image_dir}, or set data.image_dir. Multi30K's are on request from the authors of Flickr30K."
        )
    if None in found and config.data.missing_images == "error":
        first = found.index(None)
        problem = (
            f"the photo {printable(str(listed[first]))} does not exist" if listed[first] else "this names no photo"
        )
        raise InputError(
            f"{origin.of(first)}: {problem} ({found.count(None):,} of {len(found):,} are missing). Add them, "
            "or leave those lines out with --set data.missing_images=skip, or use their text alone with =mask."
        )
    return found
