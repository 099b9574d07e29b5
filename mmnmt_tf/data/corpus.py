"""Finds, checks and tokenises the three splits. It needs no TensorFlow, so that refusals are quick."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from mmnmt_tf.config import Config
from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.data.subcorpora import Subcorpus, read_subcorpora
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import check_photos, photo_fingerprint
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.storage import digest
from mmnmt_tf.text.lexicon import COLOURS, read_word_list
from mmnmt_tf.text.moses import Moses
from mmnmt_tf.text.sentences import tokenize_cached

log = logging.getLogger(__name__)


class Pair(NamedTuple):
    source: str
    target: str
    reference: str  # the target, lower-cased, as BLEU reads it
    photo: Path | None
    line: int  # its place in its subcorpus, from 0
    subcorpus: Subcorpus


@dataclass(frozen=True)
class Split:
    """Tokenised pairs. A multimodal model's split has `store`, or `photos` if any pair has one."""

    source: list[str]
    target: list[str]
    references: list[str]
    lines: list[int]
    weights: list[float]
    photos: list[Path | None] | None
    store: FeatureStore | None
    subcorpora: list[Subcorpus] = field(compare=False, repr=False)  # each pair's

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Self:
        source, target, references, photos, lines, subcorpora = map(list, zip(*pairs, strict=True))
        weights = [subcorpus.weight for subcorpus in subcorpora]
        return cls(
            source, target, references, lines, weights, photos if any(photos) else None, subcorpora[0].store, subcorpora
        )

    def origin(self, side: str, pair: int) -> str:
        return self.subcorpora[pair].origins[side].of(self.lines[pair])

    def fingerprint(self) -> str:
        photos = [photo_fingerprint(photo) if photo else None for photo in self.photos] if self.photos else None
        weights = [self.weights] if set(self.weights) != {1} else []
        return digest(self.source, self.target, photos, self.store and self.store.fingerprint(), *weights)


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


def load_corpus(config: Config, data_dir: Path) -> Corpus:
    # All splits pass the quick checks before any slow one starts.
    names = ("train", "test") if config.data.hold_out else ("train", "val", "test")
    subcorpora = {name: read_subcorpora(config, name, data_dir) for name in names}
    hidden = COLOURS if config.data.hide_words == "colours" else _word_list(config, config.data.hide_words, True)
    dictionary = _word_list(config, config.decode.dictionary, config.text.lowercase)
    pairs = {
        name: _pairs(config, name, each, with_photos=config.model.multimodal)
        for name, each in subcorpora.items()
        if each
    }
    if config.data.hold_out:
        pairs["train"], pairs["val"] = _held_out(pairs["train"], config.data.hold_out)
    splits = {name: Split.of(each) for name, each in pairs.items()}
    return Corpus(splits["train"], splits["val"], splits.get("test"), hidden, dictionary)


def load_probed_split(config: Config, name: str, data_dir: Path) -> Split | None:
    """The pairs of "val" or "test" that have a photo or features; all, for a run that reads no photos."""
    held_out = config.data.hold_out if name == "val" else None
    name = "train" if held_out else name
    pairs = _pairs(config, name, read_subcorpora(config, name, data_dir), with_photos=config.reads_photos)
    pairs = _held_out(pairs, held_out)[1] if held_out else pairs
    pairs = [pair for pair in pairs if pair.photo or pair.subcorpus.store or not config.reads_photos]
    return Split.of(pairs) if pairs else None


def _word_list(config: Config, path: str | Path | None, lowercase: bool) -> dict[str, list[str]]:
    languages = config.data.source_language, config.data.target_language
    tokenizers = (Moses(language, lowercase, config.text.rules) for language in languages)
    return read_word_list(Path(path), *tokenizers) if path else {}


def _held_out(pairs: list[Pair], share: float) -> tuple[list[Pair], list[Pair]]:
    """By a hash of the source, so that every seed holds out the same pairs, and a repeated caption is on one side."""
    first = pairs[0].subcorpus
    sources = sorted({pair.source.lower() for pair in pairs if pair.subcorpus is first}, key=digest)
    if len(sources) < 2:
        raise InputError(f"{first.origins['source'].of(0)}: one caption is too few to hold any out. Add more.")
    held = set(sources[: min(len(sources) - 1, max(1, round(share * len(sources))))])
    val = [pair for pair in pairs if pair.source.lower() in held and pair.subcorpus is first]
    log.info(f"val: {len(val):,} pairs are held out of training.")
    return [pair for pair in pairs if pair.source.lower() not in held], val


def _pairs(config: Config, name: str, subcorpora: list[Subcorpus], with_photos: bool) -> list[Pair]:
    return [pair for subcorpus in subcorpora for pair in _pairs_of(config, name, subcorpus, with_photos)]


def _pairs_of(config: Config, name: str, subcorpus: Subcorpus, with_photos: bool) -> list[Pair]:
    data, origins = config.data, subcorpus.origins
    if subcorpus.photos and with_photos:
        listed = {origins["photos"].of(line): photo for line, photo in enumerate(subcorpus.photos) if photo}
        log.info(f"{name}: checking {len(listed):,} photos.")
        check_photos(list(listed.values()), list(listed))
    if subcorpus.store:
        subcorpus.store.check_finite()
    log.info(f"{name}: tokenising {len(subcorpus.source):,} pairs.")
    source = tokenize_cached(subcorpus.source, origins["source"].of, data.source_language, config.text)
    target = references = tokenize_cached(subcorpus.target, origins["target"].of, data.target_language, config.text)
    if not config.text.lowercase and (name != "train" or data.hold_out):
        for_bleu = TextConfig(rules=config.text.rules)
        references = tokenize_cached(subcorpus.target, origins["target"].of, data.target_language, for_bleu)

    lines = list(range(len(source)))
    if subcorpus.photos and None in subcorpus.photos:
        with_photo = [line for line in lines if subcorpus.photos[line]]
        fate = "skipped" if data.missing_images == "skip" else "used by their text alone"
        log.info(f"{name}: {len(with_photo):,} of {len(lines):,} lines have a photo; the others are {fate}.")
        if data.missing_images == "skip":
            lines = with_photo
    if name == "train" and (blank := {line for line in lines if not (source[line] and target[line])}):
        log.info(
            f"train: {len(blank):,} pairs with a blank side are left out, first {origins['source'].of(min(blank))}."
        )
        lines = [line for line in lines if line not in blank]
    if not lines:
        raise InputError(f"{origins['source'].of(0)}: no pair has both sides. Check that the lines match.")
    photos = subcorpus.photos if subcorpus.photos and with_photos else [None] * len(source)
    return [Pair(source[line], target[line], references[line], photos[line], line, subcorpus) for line in lines]
