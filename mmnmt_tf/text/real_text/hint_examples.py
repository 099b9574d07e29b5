"""Makes training pairs with hints, from which a model learns to inflect a given word and to fit its article."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from mmnmt_tf.text.alignment import Aligner, Link, Span, rare_ones
from mmnmt_tf.text.augmentation import replaced
from mmnmt_tf.text.real_text.nouns import with_article
from mmnmt_tf.text.symbols import COPIED, hint

Pair = tuple[str, str]
_SHORTEST_HINT = 3  # letters
_ARTICLE = re.compile(r"(?:(\w+) |^)((?:[Aa]n?) (?:\w+ )?)$")  # the word before it, and perhaps an adjective after
_AFTER_A_NOUN = re.compile(r"\.?$| (?:in|on|at|with|and|is|to|near|by|while|\w{3,}ing|\w{3,}s)\b")


class NounPhrase(NamedTuple):
    """Such as `a red shirt` and `einem roten Hemd`."""

    context: Pair  # the word before it on each side, which decides its case
    source: Span
    target: Span
    source_start: str  # all but its noun
    target_start: str
    noun: str  # in the target


class HintExamples:
    def __init__(self, pairs: Sequence[Pair], aligner: Aligner, language: str) -> None:
        self._aligner, self._language = aligner, language
        phrases = [
            phrase
            for source, target in pairs
            if set(source).isdisjoint(COPIED)
            for phrase in self._noun_phrases(source, target, aligner.links(source, target))
        ]
        # Where nouns have capitals, a word without one is an adjective that was taken for a noun.
        in_capitals = 2 * sum(phrase.noun[0].isupper() for phrase in phrases) > len(phrases)
        phrases = [phrase for phrase in phrases if phrase.noun[0].isupper() == in_capitals]
        # A noun gets its commonest form in each context, since translators make slips too.
        counts = Counter((phrase.context, phrase.target_start, phrase.noun) for phrase in phrases)
        phrases.sort(key=lambda phrase: counts[phrase.context, phrase.target_start, phrase.noun])
        self._phrases: dict[Pair, dict[str, NounPhrase]] = defaultdict(dict)  # by context and noun
        for phrase in phrases:
            self._phrases[phrase.context][phrase.noun] = phrase
        # Most subjects are people. Any noun that follows a subject's article elsewhere can be one too.
        subjects = self._phrases["", ""]
        articles = {phrase.target_start.lower() for phrase in subjects.values()}
        for phrase in reversed(phrases):
            if phrase.target_start in articles:
                starts = {name: getattr(phrase, name).capitalize() for name in ("source_start", "target_start")}
                subjects.setdefault(phrase.noun, phrase._replace(**starts))

    def with_hints(self, source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
        """Some source words give way to the base form of their translation."""
        links = [link for link in links if self._can_be_hinted(source, target, link)]
        hints = {}
        for link in rare_ones(links, min(generator.geometric(0.45), len(links)), generator) if links else []:
            word, translation = source[slice(*link.source)].lower(), target[slice(*link.target)]
            ending = next((each for each in ("'s", "s", "ing") if self._translations(word, each)), "")
            base = _base_form(translation, self._translations(word, ending))
            if ending == "ing" and translation[0].isupper():  # such as building
                ending, base = "", translation
            start = link.source[0] - source[: link.source[0]].endswith(" ")
            hints[start, link.source[1]] = hint(with_article(base, self._language), ending)
        return replaced(source, hints), target

    def with_other_nouns(self, source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
        """Noun phrases give way to others from the corpus. Only the hint then shows the noun, and so its article."""
        in_source, in_target = {}, {}
        # If two start at one article, the first has taken an adjective for its noun.
        for phrase in {each.source[0]: each for each in self._noun_phrases(source, target, links)}.values():
            if phrase.noun not in self._phrases[phrase.context]:
                continue
            others = list(self._phrases[phrase.context].values())
            other = others[generator.integers(len(others))]
            in_source[phrase.source] = other.source_start.rstrip() + hint(with_article(other.noun, self._language))
            in_target[phrase.target] = other.target_start + other.noun
        if not in_source:
            return self.with_hints(source, target, links, generator)
        return replaced(source, in_source), replaced(target, in_target)

    def _noun_phrases(self, source: str, target: str, links: list[Link]) -> Iterator[NounPhrase]:
        """Those with `a`, whose words match one to one. A comma after one may start a clause that agrees with it."""
        for link in links:
            ours = _ARTICLE.search(source, endpos=link.source[0])
            if not ours or not _AFTER_A_NOUN.match(source, link.source[1]) or target[link.target[1] :][:1] == ",":
                continue
            theirs = re.search(rf"(?:(\w+) |^)((?:\w+ ){{{ours[2].count(' ')}}})$", target[: link.target[0]])
            if not theirs or ours[1] == "and" or self._aligner.source_of(theirs[2].split()[0].lower()) != "a":
                continue
            is_verb = ours[2].count(" ") > 1 and source[slice(*link.source)].endswith(("s", "ing", "ed"))
            if not is_verb and self._can_be_hinted(source, target, link):
                yield NounPhrase(
                    context=(ours[1] or "", theirs[1] or ""),
                    source=(ours.start(2), link.source[1]),
                    target=(theirs.start(2), link.target[1]),
                    source_start=ours[2],
                    target_start=theirs[2],
                    noun=target[slice(*link.target)],
                )

    def _can_be_hinted(self, source: str, target: str, link: Link) -> bool:
        """Not half of a compound, since the model would learn to drop the word beside a hint."""
        neighbours = source[: link.source[0]].split()[-1:] + source[link.source[1] :].split()[:1]
        theirs = [each for word in neighbours for each in self._aligner.translations(word.lower().strip(".,"))[:3]]
        is_compound = link.target[1] - link.target[0] > 7 and target[slice(*link.target)].lower() in theirs
        translation = target[slice(*link.target)]
        is_particle = len(translation) <= _SHORTEST_HINT and translation.islower()  # seldom rightly aligned
        return link.source[1] - link.source[0] >= _SHORTEST_HINT and not is_compound and not is_particle

    def _translations(self, word: str, ending: str) -> list[str]:
        """Of the word without that ending, if that is a word."""
        stem = word.removesuffix(ending)
        if not word.endswith(ending) or len(stem) < _SHORTEST_HINT or (ending == "s" and stem.endswith("s")):
            return []
        spellings = [stem, re.sub("ie$", "y", stem), stem[:-1], f"{stem}e"] if ending else [stem]
        return next(filter(None, map(self._aligner.translations, spellings)), [])


def _base_form(word: str, translations: Sequence[str]) -> str:
    """The shortest of the likely translations that has the word's stem, in the word's case."""

    def shares_stem(other: str) -> bool:
        plain = (_without_accents(each.lower()) for each in (word, other))
        common = list(takewhile(lambda letters: letters[0] == letters[1], zip(*plain, strict=False)))
        return len(common) >= max(_SHORTEST_HINT, len(other) - 2, len(word) - 3)

    base = min(filter(shares_stem, translations), key=len, default=word)
    return base[0].upper() + base[1:] if word[0].isupper() else base


def _without_accents(word: str) -> str:
    return "".join(unicodedata.normalize("NFD", letter)[0] for letter in word)
