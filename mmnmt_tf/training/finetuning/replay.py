"""General English, which a model translates before it is fine-tuned. Training on those pairs too keeps what it knew.

`sentences.txt` is model-written. Each noun in [brackets] is a place for a hint, a tag or a literal.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.text.alignment import WORD
from mmnmt_tf.text.real_text.lexer import written_hints
from mmnmt_tf.text.real_text.nouns import hint_forms

Pair = tuple[str, str]
_SLOT = re.compile(r"\[(.+?)\](e?s)?")
_UNSEEN_EVERY = 10  # such a sentence is never trained on, so that it shows how general text has moved
_ACRONYMS = ("BMX", "NHL", "UFC")


class Sentence(NamedTuple):
    """A stock T5 has never seen our symbols. It reads a `plain` form, with something that it copies in their place."""

    marked: str
    plain: str
    stand_ins: dict[str, str]  # what the plain form's translation must hold once, and what that stands for


def english() -> list[str]:
    return [_SLOT.sub(r"\1\2", line) for line in _lines()]


def unseen_sentences() -> list[str]:
    return english()[::_UNSEEN_EVERY]


def nouns(language: str) -> list[str]:
    """Those that a photo may choose. They are the hints that a model will meet."""
    if language not in meaning_tables.LANGUAGES:
        return []
    meanings = (each for found in meaning_tables.ambiguous_words(language).values() for each in found)
    return sorted({each.translations[0] for each in meanings if each.is_noun and each.translations[0].isalpha()})


def replay_pairs(
    translate: Callable[[list[str]], list[str]],
    language: str,
    count: int,
    *,
    is_stock: bool,
    hint_articles: bool = True,
) -> tuple[list[Pair], list[Pair]]:
    """Up to `count` in all: those for the model to keep as they are, and those that teach a stock one the symbols."""
    hints = [hint_forms(noun, language, hint_articles)[0] for noun in nouns(language)]
    sentences = _sentences(hints, marked_share=0.85 if is_stock else 0.35)[:count]
    translations = translate([each.plain if is_stock else each.marked for each in sentences]) if count else []
    to_keep, to_learn = [], []
    for sentence, translation in zip(sentences, translations, strict=True):
        if not (is_stock and sentence.stand_ins):
            to_keep.append((sentence.marked, translation))
        elif _is_sound(sentence, translation):
            for stand_in, original in sentence.stand_ins.items():
                translation = translation.replace(stand_in, original)
            to_learn.append((sentence.marked, translation))
    return to_keep, to_learn


def _is_sound(sentence: Sentence, translation: str) -> bool:
    """A stock model may drop a stand-in, or turn a title into a sentence."""
    copies = all(translation.count(stand_in) == 1 for stand_in in sentence.stand_ins)
    return copies and translation.endswith(".") == sentence.plain.endswith(".")


def corrected_words(rows: Sequence[Pair], before: Sequence[str]) -> set[Pair]:
    """The translations that the table replaces, each with its English word. `before` is the model's, for the rows.

    The model wrote such a word for most rows with that English word, and the user for none.
    """
    written: Counter[Pair] = Counter()
    kept: set[Pair] = set()
    for (source, target), translation in zip(rows, before, strict=True):
        written.update(_word_pairs(source, translation))
        kept |= _word_pairs(source, target)
    sources_with = Counter(word for source, _ in rows for word in _stems(source))
    return {pair for pair, times in written.items() if times > sources_with[pair[0]] / 2} - kept


def without(corrected: set[Pair], pairs: Sequence[Pair]) -> list[Pair]:
    """Replay must not teach the old word back."""
    return [pair for pair in pairs if corrected.isdisjoint(_word_pairs(*pair))]


def _word_pairs(source: str, target: str) -> set[Pair]:
    return {(ours, theirs) for ours in _stems(source) for theirs in _stems(target)}


def _stems(line: str) -> set[str]:
    """Crude ones, which are the same for most forms of a word in any language."""
    return {word.removesuffix("s")[:4] for word in WORD.findall(line.lower()) if len(word) > 2}


def _lines() -> list[str]:
    return Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()


def _sentences(hints: Sequence[str], marked_share: float) -> list[Sentence]:
    generator = random.Random(0)
    lines = [line for place, line in enumerate(_lines()) if place % _UNSEEN_EVERY]
    generator.shuffle(lines)
    return [_sentence(line, hints, generator.random() < marked_share, generator) for line in lines]


def _sentence(line: str, hints: Sequence[str], marks: bool, generator: random.Random) -> Sentence:
    slot = _SLOT.search(line)
    if not (slot and marks):
        return Sentence(plain := _SLOT.sub(r"\1\2", line), plain, {})
    word, kind = slot[1] + (slot[2] or ""), generator.choice(["hint", "hint", "tag", "literal"])
    if kind == "hint" and hints:
        hint, ending = generator.choice(hints), "s" if slot[2] else ""
        noun = hint.split()[-1]  # without its article
        marked, plain, stand_ins = written_hints(hint, ending), noun + ending, {noun: noun}
    elif kind == "tag":
        marked, plain, stand_ins = f"<b>{word}</b>", f"({word})", {"(": "<b>", ")": "</b>"}
    else:
        stand_ins = {name: f"#{name}" for name in _ACRONYMS[: generator.choice([1, 1, 2, 3])]}
        first, *more = stand_ins
        others = "".join(joint + name for joint, name in zip((" from ", " and "), more, strict=False))
        plain = generator.choice([first, f"{word} {first}"]) + others
        marked = re.sub("|".join(stand_ins), lambda name: stand_ins[name[0]], plain)
    before, after = line[: slot.start()], line[slot.end() :]
    return Sentence(before + marked + after, before + plain + after, stand_ins)
