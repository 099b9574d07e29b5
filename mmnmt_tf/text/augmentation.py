"""Changes training pairs at random, to teach what captions alone do not: placeholders, single words and gaps."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.text.lexicon import likely_translations
from mmnmt_tf.text.literals import Literals
from mmnmt_tf.text.symbols import PLACEHOLDERS

_WITH_PLACEHOLDERS = 0.1  # share of an epoch's pairs
_CUT_SHORT = 0.02
_HIDDEN_WORDS = 0.2  # share of the words, in a sentence that gets gaps
_FAVOURED = 3  # times as often
_ALIGNED_PAIRS = 50_000  # enough for a dictionary of the frequent words
_WORD = re.compile(r"\w+(?:[-'’]\w+)*")
_CONTENT_WORD = re.compile(r"(?<![\w&<'’-])[^\W\d_]{3,}(?![\w;>'’-])")  # neither a part of one, nor Moses's &quot;


def mask_pairs(literals: Literals, sources: Sequence[str], targets: Sequence[str]) -> tuple[list[str], list[str]]:
    """Puts a placeholder on both sides for each literal that the target repeats. One that it translates stays."""
    spans = literals.spans(tf.constant(sources, tf.string))
    new_sources, new_targets, used = [""] * len(sources), list(targets), [0] * len(sources)
    columns = spans.parts.line, spans.parts.text, spans.is_literal, spans.translation
    for line, part, is_literal, translation in zip(*(column.numpy().tolist() for column in columns), strict=True):
        text = part.decode()
        if is_literal:
            placeholder, wanted = PLACEHOLDERS[used[line]], re.escape(translation.decode().strip())
            new_targets[line], found = re.subn(rf"(?<!\w){wanted}(?!\w)", placeholder, new_targets[line], count=1)
            if found:
                text, used[line] = " " * text.startswith(" ") + placeholder, used[line] + 1
        new_sources[line] += text
    return new_sources, new_targets


def with_gaps(line: str, gap: str, generator: np.random.Generator, favoured: Collection[str] = ()) -> str:
    """Hides at least one word. The `favoured` ones, which are given in lower case, are hidden more often."""
    words = list(_CONTENT_WORD.finditer(line))
    draws = generator.random(len(words)) / [_FAVOURED if word[0].lower() in favoured else 1 for word in words]
    for word, draw in reversed(list(zip(words, draws, strict=True))):
        if draw < _HIDDEN_WORDS or draw == draws.min():
            line = line[: word.start()] + gap + line[word.end() :]
    return line


class _Link(NamedTuple):
    """A source word and its translation, each as its span of characters."""

    source: tuple[int, int]
    target: tuple[int, int]
    frequency: int  # of the source word in the corpus


class LiteralTeacher:
    """A corpus holds few literals, so this makes more: a word and its translation both become a placeholder."""

    def __init__(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        source_words, target_words = (
            [_WORD.findall(line.lower()) or [""] for line in side[:_ALIGNED_PAIRS]] for side in (sources, targets)
        )
        self._counts = Counter(word for words in source_words for word in words)
        self._forward = likely_translations(source_words, target_words, 5)  # a German word has many forms
        self._backward = likely_translations(target_words, source_words, 1)

    def vary(self, source: str, target: str, generator: np.random.Generator) -> tuple[str, str]:
        draw = generator.random()
        if draw >= _WITH_PLACEHOLDERS + _CUT_SHORT or not (links := self._links(source, target)):
            return source, target
        if draw < _CUT_SHORT:
            return _cut_short(source, target, links, generator)
        return _with_placeholders(source, target, links, generator)

    def _links(self, source: str, target: str) -> list[_Link]:
        """The pairs of words that translate each other, and leave no doubt in this sentence."""
        found = [
            _Link(s.span(), t.span(), self._counts[s[0].lower()])
            for t in _WORD.finditer(target)
            for s in _WORD.finditer(source)
            if self._backward.get(t[0].lower()) == [s[0].lower()] and t[0].lower() in self._forward[s[0].lower()]
            if s[0] not in PLACEHOLDERS
        ]
        in_source, in_target = Counter(link.source for link in found), Counter(link.target for link in found)
        return sorted(link for link in found if in_source[link.source] == in_target[link.target] == 1)


def _rare_ones(links: list[_Link], count: int, generator: np.random.Generator) -> list[_Link]:
    """Rare words stand where literals do."""
    weights = np.array([link.frequency**-0.5 for link in links])
    return [links[place] for place in generator.choice(len(links), count, replace=False, p=weights / weights.sum())]


def _cut_short(source: str, target: str, links: list[_Link], generator: np.random.Generator) -> tuple[str, str]:
    """One word, or a few that follow each other on both sides."""
    first = last = _rare_ones(links, 1, generator)[0]
    for link in reversed(links):
        if (link.source[1] + 1, link.target[1] + 1) == (first.source[0], first.target[0]) and generator.random() < 0.5:
            first = link
    return source[first.source[0] : last.source[1]], target[first.target[0] : last.target[1]]


def _with_placeholders(source: str, target: str, links: list[_Link], generator: np.random.Generator) -> tuple[str, str]:
    unused = [str(each) for each in generator.permutation(PLACEHOLDERS) if each not in source]
    chosen = _rare_ones(links, min(generator.geometric(0.55), len(links), len(unused)), generator)
    # In place of the word, like a name; after it, like an emoji; before it, like a number.
    forms = generator.choice(["{mark}", "{word} {mark}", "{mark} {word}"], len(chosen), p=[0.7, 0.15, 0.15])
    marks = [unused.pop() for _ in chosen]
    # A name needs no article: the subject's two words become one.
    spans = [(link.source, link.target) for link in chosen]
    for place, (in_source, in_target) in enumerate(spans):
        second = source[: in_source[0]].count(" ") == target[: in_target[0]].count(" ") == 1
        if second and forms[place] == "{mark}" and min(spans)[0] == in_source and min(t for _, t in spans) == in_target:
            spans[place] = (0, in_source[1]), (0, in_target[1])
    lines = []
    for side, line in enumerate((source, target)):
        for span, form, mark in sorted(zip((each[side] for each in spans), forms, marks, strict=True), reverse=True):
            line = line[: span[0]] + form.format(word=line[span[0] : span[1]], mark=mark) + line[span[1] :]
        lines.append(line)
    if unused and generator.random() < 0.15:  # like a hashtag or a link
        lines = [re.sub(r"\s*(\.?)$", rf" {unused[0]}\1", line, count=1) for line in lines]
    return lines[0], lines[1]
