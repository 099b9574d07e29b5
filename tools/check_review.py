"""Puts each kind of error into Multi30K's references by script, and prints the share that review flags.

An error counts as found only if a note of its own kind is new. Choose thresholds and words with `--split train`,
which takes the first pairs, after `learn_review_words.py --hold-out` has left those out.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.review import kind_of, review

Pair = tuple[str, str]


class Words(NamedTuple):
    """The script's own, so that review is not measured by its tables."""

    verb: str  # a pattern
    negated: str
    negation: str  # a pattern
    numbers: list[str]
    before_a_name: list[str]
    terms: dict[str, str]


WORDS = {
    "de": Words(
        r"\b(steht|stehen|sitzt|sitzen|spielt|spielen|geht|gehen|läuft|springt|fährt)\b",
        r"\1 nicht",
        r"\b(nicht|kein\w*|ohne) ",
        ["zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht", "zehn", "vierzehn"],
        ["neben", "mit", "für", "vor", "und"],
        {"dog": "Hund", "guitar": "Gitarre", "beach": "Strand", "table": "Tisch", "snow": "Schnee"},
    ),
    "fr": Words(
        r"\b(sont|joue|jouent|marche|marchent|court|saute|fait|regarde)\b",
        r"ne \1 pas",
        r"\b(sans |ne |n'|pas )",
        ["deux", "trois", "quatre", "cinq", "six", "sept", "huit", "dix", "quatorze"],
        ["près de", "avec", "pour", "devant", "et"],
        {"dog": "chien", "guitar": "guitare", "beach": "plage", "table": "table", "snow": "neige"},
    ),
}
FIRST_NAMES = """
Marta Kenji Olivia Ahmed Priya Lars Chloe Diego Ingrid Tom James Mary Robert Patricia John Jennifer Michael Linda David
Elizabeth William Barbara Richard Susan Joseph Jessica Thomas Sarah Peter Ursula Wolfgang Monika Jürgen Sabine Pierre
Camille Giulia Mateo Olga Fatima
""".split()  # noqa: SIM905
LAST_NAMES = ["Kowalczyk", "Tanaka", "Smith", "Okafor", "Patel", "Lindqvist", "Baker", "Alvarez", "Nguyen", "Brown"]
TAGS = ["<br>", "{name}", "%s", "#summer", "@studio", "https://example.org/a", "&amp;"]


class Spoiler:
    """Each method returns a pair with one error, or None if the pair has no place for it."""

    def __init__(self, words: Words, references: list[str]) -> None:
        self.words, self.references, self.draw = words, references, random.Random(0)
        self.number = rf"(?i)\b({'|'.join(words.numbers)})\b"

    def negation_taken_out(self, source: str, target: str) -> Pair | None:
        if not re.search(r"\b(not|no|without)\b|n't", source):
            return None
        return _changed(source, target, self.words.negation, "", count=0)

    def source_negated(self, source: str, target: str) -> Pair | None:
        negated = re.sub(r"\b(is|are)\b", self.draw.choice([r"\1 not", r"\1n't", r"\1 never"]), source, count=1)
        return (negated, target) if negated != source else None

    def negation_put_in(self, source: str, target: str) -> Pair | None:
        return _changed(source, target, self.words.verb, self.words.negated)

    def number_taken_out(self, source: str, target: str) -> Pair | None:
        return _changed(source, target, rf"{self.number}|\d+", "")

    def number_changed(self, source: str, target: str) -> Pair | None:
        others = [each for each in [*self.words.numbers, "17", "250"] if each not in target.lower()]
        return _changed(source, target, rf"{self.number}|\d+", self.draw.choice(others))

    def number_put_in(self, source: str, target: str) -> Pair | None:
        return source, self._inserted(target, self.draw.choice([*self.words.numbers, "17", "250"]))

    def name_taken_out(self, source: str, target: str) -> Pair | None:
        name = self.draw.choice([self.draw.choice(FIRST_NAMES), self._full_name()])
        return f"{source.rstrip('. ')} next to {name}.", target

    def full_name_put_in(self, source: str, target: str) -> Pair | None:
        return source, self._with_name(target, self._full_name())

    def first_name_put_in(self, source: str, target: str) -> Pair | None:
        return source, self._with_name(target, self.draw.choice(FIRST_NAMES))

    def tag_taken_out(self, source: str, target: str) -> Pair | None:
        return self._inserted(source, self.draw.choice(TAGS)), target

    def tag_put_in(self, source: str, target: str) -> Pair | None:
        return source, self._inserted(target, self.draw.choice(TAGS))

    def term_replaced(self, source: str, target: str) -> Pair | None:
        used = [each for term, each in self.words.terms.items() if re.search(rf"\b{term}s?\b", source)]
        return _changed(source, target, f"(?i){used[0]}", "Objekt", count=0) if used else None

    def term_put_in(self, source: str, target: str) -> Pair | None:
        term, translation = self.draw.choice(list(self.words.terms.items()))
        return None if term in source.lower() else (source, self._inserted(target, translation))

    def all_left_in_english(self, source: str, target: str) -> Pair | None:
        return source, source

    def three_words_left_in_english(self, source: str, target: str) -> Pair | None:
        return source, " ".join(target.split()[:-3] + source.split()[-3:])

    def one_word_left_in_english(self, source: str, target: str) -> Pair | None:
        words = [word for word in re.findall(r"\b[a-z]{4,}\b", source) if word not in target.lower()]
        return (source, self._inserted(target, self.draw.choice(words))) if words else None

    def second_half_cut(self, source: str, target: str) -> Pair | None:
        words = target.split()
        return source, " ".join(words[: len(words) // 2])

    def length_doubled(self, source: str, target: str) -> Pair | None:
        return source, f"{target} {' '.join(self.draw.sample(self.references, 9))[: len(target)]}"

    def words_repeated(self, source: str, target: str) -> Pair | None:
        words = target.split()
        end = self.draw.randint(1, len(words))
        return source, " ".join(words[:end] + words[max(0, end - self.draw.randint(1, 4)) :])

    def _with_name(self, text: str, name: str) -> str:
        return f"{text.rstrip('. ')} {self.draw.choice(self.words.before_a_name)} {name}."

    def _full_name(self) -> str:
        return f"{self.draw.choice(FIRST_NAMES)} {self.draw.choice(LAST_NAMES)}"

    def _inserted(self, text: str, word: str) -> str:
        words = text.split()
        words.insert(self.draw.randint(1, len(words)), word)
        return " ".join(words)


ERRORS: dict[Callable[[Spoiler, str, str], Pair | None], str] = {  # and how the note for each starts
    Spoiler.negation_taken_out: "negation lost",
    Spoiler.source_negated: "negation lost",
    Spoiler.negation_put_in: "negation added",
    Spoiler.number_taken_out: "number lost",
    Spoiler.number_changed: "number",
    Spoiler.number_put_in: "number added",
    Spoiler.name_taken_out: "name lost",
    Spoiler.full_name_put_in: "name added",
    Spoiler.first_name_put_in: "name added",
    Spoiler.tag_taken_out: "tag lost",
    Spoiler.tag_put_in: "tag added",
    Spoiler.term_replaced: "term lost",
    Spoiler.term_put_in: "term added",
    Spoiler.all_left_in_english: "left in",
    Spoiler.three_words_left_in_english: "left in",
    Spoiler.one_word_left_in_english: "left in",
    Spoiler.second_half_cut: "too short",
    Spoiler.length_doubled: "too long",
    Spoiler.words_repeated: "repeat",
}


def _changed(source: str, target: str, pattern: str, replacement: str, count: int = 1) -> Pair | None:
    changed = re.sub(pattern, replacement, target, count=count)
    return (source, changed) if changed != target else None


def measure(pairs: list[Pair], language: str) -> None:
    def notes_of(pairs: list[Pair], with_glossary: bool) -> list[list[str]]:
        glossary = WORDS[language].terms if with_glossary else None
        return review([pair[0] for pair in pairs], [pair[1] for pair in pairs], ("en", language), glossary=glossary)

    print(f"| en-{language} | Pairs | Flagged |\n|---|---|---|")
    untouched = {with_glossary: notes_of(pairs, with_glossary) for with_glossary in (False, True)}
    for with_glossary, notes in untouched.items():
        name = "untouched, with a glossary" if with_glossary else "untouched"
        print(f"| {name} | {len(pairs)} | {sum(map(bool, notes)) / len(pairs):.1%} |")
    spoiler = Spoiler(WORDS[language], [target for _, target in pairs])
    for spoil, kind in ERRORS.items():
        with_glossary = kind.startswith("term")
        spoilt = {index: pair for index, each in enumerate(pairs) if (pair := spoil(spoiler, *each))}
        found = sum(
            any(note.startswith(kind) and note not in untouched[with_glossary][index] for note in notes)
            for index, notes in zip(spoilt, notes_of(list(spoilt.values()), with_glossary), strict=True)
        )
        print(f"| {spoil.__name__.replace('_', ' ')} | {len(spoilt)} | {found / max(len(spoilt), 1):.1%} |")
    print("\nNotes on untouched pairs:", dict(Counter(kind_of(note) for notes in untouched[True] for note in notes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Multi30K's folder")
    parser.add_argument("--language", choices=WORDS, default="de")
    parser.add_argument("--split", choices=["train", "val"], default="val")
    parser.add_argument("--most", type=int, default=2000, help="pairs")
    flags = parser.parse_args()
    sides = (read_lines(Multi30K(flags.data).text(flags.split, language)) for language in ("en", flags.language))
    pairs = [pair for pair in zip(*sides, strict=True) if all(pair)]
    measure(pairs[: flags.most], flags.language)


if __name__ == "__main__":
    main()
