"""Which word of a sentence translates which word of its translation."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mmnmt_tf.text.lexicon import likely_translations
from mmnmt_tf.text.symbols import PLACEHOLDERS

_ALIGNED_PAIRS = 50_000  # enough for a dictionary of the frequent words
WORD = re.compile(r"\b(?i:[cdjlmnst]|qu)['’](?=\w)|\w+(?:[-'’]\w+)*")  # an elided word, as in l'eau, is one of its own
Span = tuple[int, int]  # of characters


class Link(NamedTuple):
    """A source word and its translation."""

    source: Span
    target: Span
    frequency: int  # of the source word in the corpus


class Aligner:
    def __init__(self, sources: Sequence[str], targets: Sequence[str]) -> None:
        source_words, target_words = (
            [WORD.findall(line.lower()) or [""] for line in side[:_ALIGNED_PAIRS]] for side in (sources, targets)
        )
        self._counts = Counter(word for words in source_words for word in words)
        self._forward = likely_translations(source_words, target_words, 5)  # a German word has many forms
        self._backward = likely_translations(target_words, source_words, 1)

    def translations(self, word: str) -> list[str]:
        """The likeliest, in lower case."""
        return self._forward.get(word, [])

    def source_of(self, translation: str) -> str:
        """The source word that a target word in lower case most likely translates, or ""."""
        return self._backward.get(translation, [""])[0]

    def links(self, source: str, target: str) -> list[Link]:
        """The pairs of words that translate each other, and leave no doubt in this sentence."""
        found = [
            Link(s.span(), t.span(), self._counts[s[0].lower()])
            for t in WORD.finditer(target)
            for s in WORD.finditer(source)
            if self._backward.get(t[0].lower()) == [s[0].lower()] and t[0].lower() in self._forward[s[0].lower()]
            if s[0] not in PLACEHOLDERS
        ]
        in_source, in_target = Counter(link.source for link in found), Counter(link.target for link in found)
        return sorted(link for link in found if in_source[link.source] == in_target[link.target] == 1)


def rare_ones(links: list[Link], count: int, generator: np.random.Generator) -> list[Link]:
    """Rare words stand where literals do."""
    weights = np.array([link.frequency**-0.5 for link in links])
    return [links[place] for place in generator.choice(len(links), count, replace=False, p=weights / weights.sum())]
