"""All that a run knows about words."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import tensorflow as tf

from mmnmt_tf.config import Config
from mmnmt_tf.pretrained.gap_tables import gap_fillings
from mmnmt_tf.pretrained.t5 import T5Checkpoint, task_prefix
from mmnmt_tf.storage import digest, write_json, written_aside
from mmnmt_tf.text.codecs import Codec, PretrainedSubwords, codec_class
from mmnmt_tf.text.gap_contexts import Contexts, learn_contexts
from mmnmt_tf.text.lexicon import likely_translations
from mmnmt_tf.text.literals import Literals
from mmnmt_tf.text.real_text.languages import learn_languages
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.text.splitting import abbreviations_of
from mmnmt_tf.text.symbols import COPIED, GAP
from mmnmt_tf.text.tokenizers import make_tokenizer
from mmnmt_tf.text.tokens import folded
from mmnmt_tf.text.words import learn_known_words

HIDDEN = "<hidden>"
_CANDIDATES = 20
_LISTS = "word_lists.json"


class Pairs(Protocol):
    """Tokenised sentences and their translations."""

    @property
    def source(self) -> list[str]: ...

    @property
    def target(self) -> list[str]: ...


class TrainingText(Protocol):
    """What vocabularies are learnt from. A `Corpus` is one."""

    @property
    def train(self) -> Pairs: ...

    @property
    def hidden(self) -> dict[str, list[str]]: ...

    @property
    def dictionary(self) -> dict[str, list[str]]: ...


@dataclass
class Vocabularies:
    source: Codec
    target: Codec
    hidden: dict[str, list[str]] = field(default_factory=dict)  # source word -> its target forms
    dictionary: dict[str, str] = field(default_factory=dict)  # for unknown words
    frequent: list[int] = field(default_factory=list)  # target ids on every shortlist
    candidates: list[list[int]] = field(default_factory=list)  # target ids that each source id adds to it
    caseless: bool = False  # whether the source is read in lower case
    known_words: dict[str, int] = field(default_factory=dict)  # all other source words are literals
    abbreviations: list[str] = field(default_factory=list)  # their full stop ends no sentence
    prefix: list[int] = field(default_factory=list)  # ids that tell a pretrained model its task, before each source
    languages: dict[str, int] = field(default_factory=dict)  # the words that belong to one side alone
    gap_contexts: Contexts = field(default_factory=dict)

    @classmethod
    def learn(cls, config: Config, corpus: TrainingText) -> Self:
        if config.model.base:
            return cls.for_base(config, corpus.train.source, corpus.train.target)
        text, codec = config.text, codec_class(config.text)
        known_words = learn_known_words(corpus.train.source) if text.literals else {}
        sources, targets = _with_placeholders(corpus.train, Literals(known_words) if known_words else None)
        sources = _decoded(_as_read(tf.constant(sources), corpus.hidden, text.caseless_source))
        if text.gaps:
            sources.append(gap_for(config))
        if text.joint:
            source = target = codec.learn([*sources, *targets], text)
        else:
            source, target = codec.learn(sources, text), codec.learn(targets, text)
        return cls(source, target, corpus.hidden, caseless=text.caseless_source, known_words=known_words)

    @classmethod
    def for_base(cls, config: Config, sources: Sequence[str], targets: Sequence[str]) -> Self:
        assert config.model.base
        codec = PretrainedSubwords.extending(T5Checkpoint(config.model.base).pieces(), targets)
        prefix = codec.processor.encode(task_prefix(config.data.target_language))
        return cls(codec, codec, prefix=prefix, languages=learn_languages(sources, targets))

    @property
    def pretrained(self) -> PretrainedSubwords:
        assert isinstance(self.target, PretrainedSubwords)
        return self.target

    def masker(
        self, target_language: str = "", glossary: Mapping[str, str] | None = None, hint_articles: bool = True
    ) -> RealText | Literals | None:
        """What takes literals out of a sentence and puts them back, if the run has that."""
        if isinstance(self.target, PretrainedSubwords):
            return RealText(self.target.alphabet, self.languages, target_language, glossary, hint_articles)
        return Literals(self.known_words, glossary) if self.known_words else None

    def for_corpus(self, corpus: TrainingText) -> Self:
        """For a run that starts from another. It can learn a word of its own corpus only if that is no literal."""
        added = learn_known_words(corpus.train.source) if self.known_words else {}
        known = self.known_words | {word: max(level, self.known_words.get(word, 0)) for word, level in added.items()}
        return replace(self, hidden=corpus.hidden, known_words=known)

    def as_read(self, lines: tf.Tensor) -> tf.Tensor:
        """Source lines as the model reads them."""
        return _as_read(lines, self.hidden, self.caseless)

    def training_pairs(self, split: Pairs) -> tuple[list[str], list[str]]:
        sources, targets = _with_placeholders(split, self.masker())
        return _decoded(self.as_read(tf.constant(sources))), targets

    def with_search_lists(self, config: Config, corpus: TrainingText) -> Self:
        """With the dictionary and the shortlist that `config.decode` asks for. They follow from the corpus.

        A run that starts from another keeps that one's lists and adds to them, since its own corpus may be tiny.
        """
        learnt = replace(self, dictionary={}, frequent=[], candidates=[])
        if config.decode.split_sentences or config.model.base:
            learnt.abbreviations = self.abbreviations or abbreviations_of(config.data.source_language)
        if config.decode.meanings and not self.gap_contexts:
            learnt.gap_contexts = learn_contexts(corpus.train.source, gap_fillings())
        if not (config.decode.unknown == "dictionary" or config.decode.shortlist):
            return learnt
        sources, targets = self.training_pairs(corpus.train)
        if config.decode.unknown == "dictionary":
            source_words, target_words = ([line.split() for line in side] for side in (sources, targets))
            translations = corpus.dictionary or likely_translations(source_words, target_words, 1)
            learnt.dictionary = {word: forms[0] for word, forms in translations.items()}
        if config.decode.shortlist:
            source_ids, target_ids = encode_lines(self.source, sources), encode_lines(self.target, targets)
            common = Counter(word for ids in target_ids for word in ids).most_common(config.decode.shortlist)
            placeholders = (place for place, label in enumerate(self.target.labels) if label in COPIED)
            learnt.frequent = sorted(
                {
                    self.target.start_id,
                    self.target.end_id,
                    self.target.unknown_id,
                    *placeholders,
                    *(word for word, _ in common),
                }
            )
            likely = likely_translations(source_ids, target_ids, _CANDIDATES)
            padded = (
                likely.get(word, []) + [self.target.end_id] * _CANDIDATES for word in range(len(self.source.labels))
            )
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
        encoded = zip(words, encode_lines(self.target, words), strict=True)
        return [word for word, ids in encoded if self.target.unknown_id in ids]

    @classmethod
    def load(cls, config: Config, folder: Path) -> Self:
        codec = codec_class(config.text)
        source, target = (codec((folder / f"{side}.{codec.suffix}").read_bytes()) for side in ("source", "target"))
        return cls(source, target, **json.loads((folder / _LISTS).read_bytes()))

    def save(self, folder: Path) -> None:
        for side, codec in (("source", self.source), ("target", self.target)):
            with written_aside(folder / f"{side}.{codec.suffix}") as path:
                path.write_bytes(codec.stored)
        lists = {name: value for name, value in vars(self).items() if not isinstance(value, Codec)}
        write_json(folder / _LISTS, lists)

    def fingerprint(self) -> str:
        """Equal for runs that turn a line into the same ids."""
        return digest(
            [hashlib.sha256(each.stored).hexdigest() for each in (self.source, self.target)],
            sorted(self.hidden),
            self.caseless,
        )


def hide(lines: tf.Tensor, hidden: dict[str, list[str]]) -> tf.Tensor:
    """Put a mark in place of each listed word, whatever its case."""
    if not hidden:
        return lines
    words = tf.strings.split(lines)
    lowered = tf.strings.lower(words.values, encoding="utf-8")
    listed = tf.reduce_any(tf.equal(lowered[:, None], list(hidden)), axis=1)
    return tf.strings.reduce_join(words.with_values(tf.where(listed, HIDDEN, words.values)), axis=1, separator=" ")


def gap_for(config: Config) -> str:
    """A gap as the run's tokeniser leaves it."""
    return " ".join(make_tokenizer(config.data.source_language, config.text).tokenize(GAP))


def _as_read(lines: tf.Tensor, hidden: dict[str, list[str]], caseless: bool) -> tf.Tensor:
    return hide(folded(lines) if caseless else lines, hidden)


def _with_placeholders(split: Pairs, masker: RealText | Literals | None) -> tuple[list[str], list[str]]:
    return masker.mask_pairs(split.source, split.target) if masker else (split.source, split.target)


def _decoded(lines: tf.Tensor) -> list[str]:
    return [line.decode() for line in lines.numpy()]


def encode_lines(codec: Codec, lines: Sequence[str]) -> list[list[int]]:
    ids = codec.encode(tf.constant(lines, tf.string))
    return [row.tolist() for row in np.split(ids.values.numpy(), ids.row_splits.numpy()[1:-1])]
