"""Finds, checks and tokenises the three splits. It needs no TensorFlow, so that refusals are quick."""

import logging
import os
from collections.abc import Sized
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.config import Config
from mmnmt_tf.config.schema import SplitFiles
from mmnmt_tf.data.lexicon import COLOURS, read_word_list
from mmnmt_tf.data.lines import align_files, read_lines
from mmnmt_tf.data.moses import Moses
from mmnmt_tf.data.photo_list import check_listed, read_photo_list
from mmnmt_tf.data.sentences import tokenize_cached
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import photo_fingerprint
from mmnmt_tf.images.spec import FeatureSpec, spec_of_weights
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.storage import digest

log = logging.getLogger(__name__)

_MULTI30K_NAMES = {"train": "train", "val": "val", "test": "test_2016_flickr"}
_HOW_TO_GET_MULTI30K = """\
Multi30K is not in {folder} (there is no {missing}).
  1. git clone https://github.com/multi30k/dataset {folder}
  2. Request the Flickr30K photos from their authors, and put them in {images}. text_only.yaml needs none.
Or give its folder with --data or MMNMT_DATA. `mmnmt demo` needs no data."""
_HOW_TO_MOUNT_MULTI30K = """\
Multi30K is not in the container's {folder} (there is no {missing}). On the host:
  1. git clone https://github.com/multi30k/dataset data
  2. Request the Flickr30K photos from their authors, and put them in data/images. text_only.yaml needs none.
  3. Add to `docker run`, before the image's name: -v "$PWD/data:{folder}:ro"
`docker run mmnmt demo` needs no data."""


@dataclass(frozen=True)
class Split:
    """Tokenised pairs. A multimodal model's split has `photos` or `store`."""

    source: list[str]
    target: list[str]
    references: list[str]  # the target, lower-cased, as BLEU reads it
    lines: list[int]  # each pair's place in the files, from 0
    photos: list[Path | None] | None
    store: FeatureStore | None
    files: SplitFiles = field(compare=False)

    def feature_spec(self, weights: str) -> FeatureSpec | None:
        return self.store.spec if self.store else spec_of_weights(weights) if self.photos else None

    def fingerprint(self) -> str:
        photos = [photo_fingerprint(photo) if photo else None for photo in self.photos] if self.photos else None
        return digest(self.source, self.target, photos, self.store and self.store.fingerprint())


class Corpus(NamedTuple):
    train: Split
    val: Split
    test: Split | None
    hidden: dict[str, list[str]]  # source words to hide, with their target forms
    dictionary: dict[str, list[str]]  # the user's, for unknown words

    def splits(self) -> dict[str, Split]:
        return {"train": self.train, "val": self.val} | ({"test": self.test} if self.test else {})

    def fingerprints(self) -> dict[str, str | None]:
        splits = {name: split.fingerprint() for name, split in self.splits().items()}
        return {"test": None, **splits, "word list": digest(self.hidden, self.dictionary)}


class _Raw(NamedTuple):
    files: SplitFiles
    source: list[str]
    target: list[str]
    photos: list[Path | None] | None
    store: FeatureStore | None


def load_corpus(config: Config, data_dir: Path) -> Corpus:
    # All splits pass the quick checks before any slow one starts.
    raw = {name: _read(config, name, data_dir) for name in _MULTI30K_NAMES}
    hidden = COLOURS if config.data.hide_words == "colours" else _word_list(config, config.data.hide_words, True)
    dictionary = _word_list(config, config.decode.dictionary, config.text.lowercase)
    splits = {name: _prepare(config, name, each) for name, each in raw.items() if each}
    return Corpus(splits["train"], splits["val"], splits.get("test"), hidden, dictionary)


def load_split(config: Config, name: str, data_dir: Path) -> Split | None:
    raw = _read(config, name, data_dir)
    return raw and _prepare(config, name, raw)


def _word_list(config: Config, path: str | Path | None, lowercase: bool) -> dict[str, list[str]]:
    languages = config.data.source_language, config.data.target_language
    tokenizers = (Moses(language, lowercase, config.text.rules) for language in languages)
    return read_word_list(Path(path), *tokenizers) if path else {}


def _files(config: Config, name: str, data_dir: Path) -> SplitFiles:
    given: SplitFiles = getattr(config.data, name)
    if config.data.train.source:
        return given
    task, stem = data_dir / "data" / "task1", _MULTI30K_NAMES[name]
    source, target = (
        task / "raw" / f"{stem}.{language}.gz"
        for language in (config.data.source_language, config.data.target_language)
    )
    for path in (source, target):
        if not path.exists():
            raise InputError(_no_multi30k(data_dir, path.relative_to(data_dir)))
    images = given.images or task / "image_splits" / f"{stem}.txt"
    return SplitFiles(source=source, target=target, images=None if given.features else images, features=given.features)


def _no_multi30k(data_dir: Path, missing: Path) -> str:
    if data_dir.is_file():
        return (
            f"--data {data_dir} is a file, but it takes Multi30K's folder. For a corpus of your own, name its files "
            "in the config, under data.train and data.val."
        )
    if os.environ.get("MMNMT_CONTAINER"):
        return _HOW_TO_MOUNT_MULTI30K.format(folder=data_dir, missing=missing)
    return _HOW_TO_GET_MULTI30K.format(folder=data_dir, missing=missing, images=data_dir / "images")


def _read(config: Config, name: str, data_dir: Path) -> _Raw | None:
    files, image_dir = _files(config, name, data_dir), config.data.image_dir or data_dir / "images"
    if not (files.source and files.target):
        return None
    source = read_lines(files.source)
    target = source if files.target == files.source else read_lines(files.target)
    contents: dict[str, Sized] = {str(files.source): source, str(files.target): target}
    photos, store = None, None
    if files.images and (config.model.multimodal or config.data.missing_images == "skip"):
        photos = read_photo_list(files.images, image_dir)
        contents[str(files.images)] = photos
    if files.features and config.model.multimodal:
        store = FeatureStore(files.features)
        contents[str(files.features)] = store
    for path, lines in ((files.source, source), (files.target, target)):
        if not any(line.strip() for line in lines):
            raise InputError(f"{path} is empty. Put one sentence on each line.")
    align_files(contents)
    if photos is not None:
        photos = _those_found(config, photos, f"{files.images}", image_dir)
    return _Raw(files, source, target, photos, store)


def _those_found(config: Config, listed: list[Path | None], origin: str, image_dir: Path) -> list[Path | None]:
    found = [photo if photo and photo.is_file() else None for photo in listed]
    if not any(found):
        raise InputError(
            f"{origin}, line 1: neither {listed[0] or 'this photo'} nor any other in the list exists. Put the photos "
            f"in {image_dir}, or set data.image_dir. Multi30K's are on request from the authors of Flickr30K."
        )
    if None in found and config.data.missing_images == "error":
        first = found.index(None)
        problem = f"the photo {listed[first]} does not exist" if listed[first] else "this names no photo"
        raise InputError(
            f"{origin}, line {first + 1}: {problem} ({found.count(None):,} of {len(found):,} are missing). Add them, "
            "or leave those lines out with --set data.missing_images=skip, or use their text alone with =mask."
        )
    return found


def _prepare(config: Config, name: str, raw: _Raw) -> Split:
    data, files = config.data, raw.files
    if raw.photos and files.images and config.model.multimodal:
        log.info(f"{name}: checking {sum(photo is not None for photo in raw.photos):,} photos.")
        check_listed(raw.photos, files.images)
    if raw.store:
        raw.store.check_finite()
    log.info(f"{name}: tokenising {len(raw.source):,} pairs.")
    tokenized = partial(tokenize_cached, lowercase=config.text.lowercase, rules=config.text.rules)
    source = tokenized(raw.source, str(files.source), language=data.source_language)
    target = references = tokenized(raw.target, str(files.target), language=data.target_language)
    if not config.text.lowercase and name != "train":
        references = tokenized(raw.target, str(files.target), language=data.target_language, lowercase=True)

    lines = list(range(len(source)))
    if raw.photos and None in raw.photos:
        with_photo = [line for line in lines if raw.photos[line]]
        fate = "skipped" if data.missing_images == "skip" else "used by their text alone"
        log.info(f"{name}: {len(with_photo):,} of {len(lines):,} lines have a photo; the others are {fate}.")
        if data.missing_images == "skip":
            lines = with_photo
    if name == "train" and (blank := {line for line in lines if not (source[line] and target[line])}):
        log.info(f"train: {len(blank):,} pairs with a blank side are left out, the first on line {min(blank) + 1}.")
        lines = [line for line in lines if line not in blank]
    if not lines:
        raise InputError(f"{files.source} and {files.target} have no usable pair. Check that their lines match.")
    photos = [raw.photos[line] for line in lines] if raw.photos and config.model.multimodal else None
    source, target, references = ([side[line] for line in lines] for side in (source, target, references))
    return Split(source, target, references, lines, photos, raw.store, files)
