"""Checks that a translation follows a glossary, however it inflects a term."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from mmnmt_tf.text.review.language import plain

Stems = tuple[str, ...]


class GlossaryCheck:
    def __init__(self, glossary: Mapping[str, str]) -> None:
        self._glossary = glossary
        self._terms = _Phrases({term: term for term in glossary}, endings="ies|y|es|e|s")
        self._translations = _Phrases(glossary, endings="e[nmrs]?|s|x")

    def terms_in(self, source: str) -> dict[str, str]:
        """With their translations."""
        return {term: self._glossary[term] for term in self._terms.find(source)}

    def notes(self, source: str, translation: str) -> Iterator[str]:
        wanted = self.terms_in(source)
        for term, target in wanted.items():
            # A stem may be part of a compound.
            if not all(stem in plain(translation) for stem in self._translations.stems(target)):
                yield f"term lost: {term}"
        expected = plain(" ".join([source, *wanted.values()]))
        for target in (self._glossary[term] for term in self._translations.find(translation)):
            if not all(stem in expected for stem in self._translations.stems(target)):
                yield f"term added: {target}"


class _Phrases:
    """Finds one side of a glossary in a text, in a time that does not grow with the glossary."""

    def __init__(self, phrases: Mapping[str, str], endings: str) -> None:
        self._ending = re.compile(rf"(?<=\w{{3}})(?:{endings})$")
        self._by_start = defaultdict[str, list[tuple[Stems, str]]](list)
        for term in sorted(phrases, key=lambda term: -len(phrases[term])):
            if stems := self.stems(phrases[term]):
                self._by_start[stems[0]].append((stems, term))

    def stems(self, text: str) -> Stems:
        return tuple(self._ending.sub("", word) for word in re.findall(r"\w+", plain(text)))

    def find(self, text: str) -> Iterator[str]:
        """The terms whose phrases it holds. The longest wins, as in translating."""
        stems, end = self.stems(text), 0
        for start, stem in enumerate(stems):
            for phrase, term in self._by_start.get(stem, ()):
                if start >= end and stems[start : start + len(phrase)] == phrase:
                    end = start + len(phrase)
                    yield term
