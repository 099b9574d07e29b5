"""All that a run knows about words."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf

from mmnmt_tf.config import Config
from mmnmt_tf.data.codecs import END, UNKNOWN, Codec, codec_class
from mmnmt_tf.data.corpus import Corpus, Split
from mmnmt_tf.data.lexicon import likely_translations
from mmnmt_tf.data.sentences import check_pieces
from mmnmt_tf.storage import digest, write_json, written_aside

HIDDEN = "<hidden>"
_CANDIDATES = 20
_LISTS = "word_lists.json"


@dataclass
class Vocabularies:
    source: Codec
    target: Codec
    hidden: dict[str, list[str]] = field(default_factory=dict)  # source word -> its target forms
    dictionary: dict[str, str] = field(default_factory=dict)  # for unknown words
    frequent: list[int] = field(default_factory=list)  # target ids on every shortlist
    candidates: list[list[int]] = field(default_factory=list)  # target ids that each source id adds to it

    @classmethod
    def learn(cls, config: Config, corpus: Corpus) -> Self:
        train, hidden = corpus.train, corpus.hidden
        codec, sources = codec_class(config.text), hide_lines(train.source, hidden)
        if config.text.joint:
            source = target = codec.learn([*sources, *train.target], config.text)
        else:
            source, target = codec.learn(sources, config.text), codec.learn(train.target, config.text)
        return cls(source, target, hidden)

    def with_search_lists(self, config: Config, corpus: Corpus) -> Self:
        """With the dictionary and the shortlist that `config.decode` asks for. They follow from the corpus.

        A run that starts from another keeps that one's lists and adds to them, since its own corpus may be tiny.
        """
        learnt, train = type(self)(self.source, self.target, self.hidden), corpus.train
        sources = hide_lines(train.source, self.hidden)
        if config.decode.unknown == "dictionary":
            source_words, target_words = ([line.split() for line in side] for side in (sources, train.target))
            translations = corpus.dictionary or likely_translations(source_words, target_words, 1)
            learnt.dictionary = {word: forms[0] for word, forms in translations.items()}
        if config.decode.shortlist:
            source_ids, target_ids = encode_lines(self.source, sources), encode_lines(self.target, train.target)
            common = Counter(word for ids in target_ids for word in ids).most_common(config.decode.shortlist)
            learnt.frequent = sorted({END, UNKNOWN, *(word for word, _ in common)})
            likely = likely_translations(source_ids, target_ids, _CANDIDATES)
            padded = (likely.get(word, []) + [END] * _CANDIDATES for word in range(len(self.source.labels)))
            learnt.candidates = [words[:_CANDIDATES] for words in padded]
        if config.train.init_from:
            learnt.dictionary = learnt.dictionary and self.dictionary | learnt.dictionary
            learnt.frequent = learnt.frequent and sorted({*self.frequent, *learnt.frequent})
            learnt.candidates = learnt.candidates and (self.candidates or learnt.candidates)
        return learnt

    def unknown_targets(self, lines: Sequence[str]) -> list[str]:
        """The words of these lines that the model can never write, the commonest first."""
        counts = Counter(word for line in lines for word in line.split())
        words = [word for word, _ in counts.most_common()]
        return [word for word, ids in zip(words, encode_lines(self.target, words), strict=True) if UNKNOWN in ids]

    def check_lengths(self, splits: Iterable[Split]) -> None:
        for split in splits:
            check_pieces(self.source.lengths(split.source), partial(split.origin, "source"))
            check_pieces(self.target.lengths(split.target), partial(split.origin, "target"))

    @classmethod
    def load(cls, config: Config, folder: Path) -> Self:
        codec = codec_class(config.text)
        source, target = (codec((folder / f"{side}.{codec.suffix}").read_bytes()) for side in ("source", "target"))
        return cls(source, target, **json.loads((folder / _LISTS).read_bytes()))

    def save(self, folder: Path) -> None:
        for side, codec in (("source", self.source), ("target", self.target)):
            with written_aside(folder / f"{side}.{codec.suffix}") as path:
                path.write_bytes(codec.stored)
        lists: dict[str, Any] = {
            name: getattr(self, name) for name in ("hidden", "dictionary", "frequent", "candidates")
        }
        write_json(folder / _LISTS, lists)

    def fingerprint(self) -> str:
        """Equal for runs that turn a line into the same ids."""
        return digest(
            [hashlib.sha256(each.stored).hexdigest() for each in (self.source, self.target)], sorted(self.hidden)
        )


def hide(lines: tf.Tensor, hidden: dict[str, list[str]]) -> tf.Tensor:
    """Put a mark in place of each listed word, whatever its case."""
    if not hidden:
        return lines
    words = tf.strings.split(lines)
    lowered = tf.strings.lower(words.values, encoding="utf-8")
    listed = tf.reduce_any(tf.equal(lowered[:, None], list(hidden)), axis=1)
    return tf.strings.reduce_join(words.with_values(tf.where(listed, HIDDEN, words.values)), axis=1, separator=" ")


def hide_lines(lines: Sequence[str], hidden: dict[str, list[str]]) -> list[str]:
    return [line.decode() for line in hide(tf.constant(lines, tf.string), hidden).numpy()]


def encode_lines(codec: Codec, lines: Sequence[str]) -> list[list[int]]:
    ids = codec.encode(tf.constant(lines, tf.string))
    return [row.tolist() for row in np.split(ids.values.numpy(), ids.row_splits.numpy()[1:-1])]
