"""Turns some training pairs into examples of what plain captions lack: hints, tags, literals, names and titles."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from mmnmt_tf.text.alignment import Aligner, Link, Span, rare_ones
from mmnmt_tf.text.augmentation import cut_short, is_second_word, replaced, with_placeholders
from mmnmt_tf.text.real_text.hint_examples import HintExamples, Pair
from mmnmt_tf.text.real_text.nouns import with_article
from mmnmt_tf.text.symbols import CLOSING_TAGS, COPIED, OPENING_TAGS, PLACEHOLDERS, hint

# Most are also words, which only their place in the sentence shows to be names.
_NAMES = """Bill Will Grace Hope Daisy Lily Holly Jack Pat Rob Sue Frank Carol Dawn Faith Joy Ivy Iris Hunter Mason
Chase Violet Amber Ruby Sandy Cliff Ray Drew Summer April June Robin Heather Bob Max Anna Luis Priya Omar Mei"""
_PEOPLE = ("man", "woman", "boy", "girl", "child", "person", "lady")


class Examples:
    """Calling it gives a pair as it is, or changed on both sides so that it is still a translation.

    Hints get the articles of `language`, or none if that is "".
    """

    def __init__(self, sources: Sequence[str], targets: Sequence[str], language: str) -> None:
        self._pairs, self._aligner = list(zip(sources, targets, strict=True)), Aligner(sources, targets)
        first_words = Counter(line.partition(" ")[0] for source, line in self._pairs if source.startswith("A "))
        self._articles = [word for word, _ in first_words.most_common(2)]
        hints = HintExamples(self._pairs, self._aligner, language)
        self._language = language
        self._shares: dict[Callable[[str, str, list[Link], np.random.Generator], Pair], float] = {
            hints.with_hints: 0.1,
            hints.with_other_nouns: 0.1,
            with_placeholders: 0.06,
            _with_tags: 0.07,
            self._as_title: 0.05,
            self._with_a_name: 0.05,  # only a third of the captions have a place for one
            self._with_another: 0.015,
            cut_short: 0.015,
            _with_a_literal_and: 0.015,
            _with_a_literal_in_brackets: 0.01,
            _already_translated: 0.005,
        }

    def __call__(self, source: str, target: str, generator: np.random.Generator) -> Pair:
        draw = generator.random()
        for change, share in self._shares.items():
            if 0 <= draw < share and set(source).isdisjoint(COPIED) and (links := self._aligner.links(source, target)):
                return change(source, target, links, generator)
            draw -= share
        return source, target

    def _as_title(self, source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
        """Without the full stop, and often without the first article, or with a capital on each word."""
        source, target = source.removesuffix("."), target.removesuffix(".")
        (article, _, rest), (their_article, _, their_rest) = source.partition(" "), target.partition(" ")
        has_article = article in ("A", "An") and their_article in self._articles
        if has_article and rest and their_rest and generator.random() < 0.7:
            source, target = _capitalised(rest), _capitalised(their_rest)
        if generator.random() < 0.3:
            source = " ".join(map(_capitalised, source.split()))
        return source, target

    def _with_a_name(self, source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
        """In place of a subject such as `A man`. A glossary may give a name as a hint, which then takes no article."""
        for ours, theirs, _ in links:
            if source[slice(*ours)] in _PEOPLE and is_second_word(source, ours) and is_second_word(target, theirs):
                name = str(generator.choice(_NAMES.split()))
                shown = hint(with_article(name, self._language)) if generator.random() < 0.25 else name
                return shown + source[ours[1] :], name + target[theirs[1] :]
        return source, target

    def _with_another(self, source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
        """A model that only ever sees one sentence learns to stop after it."""
        other_source, other_target = self._pairs[generator.integers(len(self._pairs))]
        if not (source.endswith(".") and target.endswith(".") and set(other_source).isdisjoint(COPIED)):
            return source, target
        joint = str(generator.choice([". ", ". ", " ... ", "; ", " - ", ": "]))
        return source[:-1] + joint + other_source, target[:-1] + joint + other_target


def _with_tags(source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
    """Around some phrases and their translations, or around the whole sentence."""
    phrases = [((0, len(source)), (0, len(target)))]
    if generator.random() > 0.1:
        phrases = _phrases(links, int(generator.choice([1, 1, 1, 2, 2, 3, 4])), generator)
    lines = []
    for side, line in enumerate((source, target)):
        tagged = {}
        for phrase, opening, closing in zip(phrases, OPENING_TAGS, CLOSING_TAGS, strict=False):
            start, end = phrase[side]
            space = " " if line[:start][-1:] in ("", " ") else ""
            tagged[max(start - len(space), 0), end] = opening + space + line[start:end] + closing
        lines.append(replaced(line, tagged))
    return lines[0], lines[1]


def _phrases(links: list[Link], count: int, generator: np.random.Generator) -> list[tuple[Span, Span]]:
    """Up to `count` that do not overlap, in the source's order. A phrase's words follow each other on both sides."""
    chosen, phrases = set(rare_ones(links, min(count, len(links)), generator)), []
    for place, last in enumerate(links):
        if last in chosen:
            first = last
            for link in reversed(links[:place]):
                is_neighbour = (link.source[1] + 1, link.target[1] + 1) == (first.source[0], first.target[0])
                if link in chosen or not is_neighbour or generator.random() < 0.35:
                    break
                first = link
            phrases.append(((first.source[0], last.source[1]), (first.target[0], last.target[1])))
    return phrases


def _with_a_literal_and(source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
    """As `&amp;` is."""
    for ours, theirs, _ in links:
        if source[slice(*ours)] == "and":
            return replaced(source, {ours: PLACEHOLDERS[0]}), replaced(target, {theirs: PLACEHOLDERS[0]})
    return source, target


def _with_a_literal_in_brackets(source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
    """As a code is, or a name in its own script."""
    ((ours, theirs, _),), aside = rare_ones(links, 1, generator), f" ({PLACEHOLDERS[0]})"
    return source[: ours[1]] + aside + source[ours[1] :], target[: theirs[1]] + aside + target[theirs[1] :]


def _already_translated(source: str, target: str, links: list[Link], generator: np.random.Generator) -> Pair:
    text = cut_short(source, target, links, generator)[1] if generator.random() < 0.5 else target
    return text, text


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
