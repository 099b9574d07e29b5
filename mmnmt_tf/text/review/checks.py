"""Each check compares a source with its translation, and gives a note for what deserves a look."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from mmnmt_tf.text.review.language import UNKNOWN, WORD, Language, Text, plain, words
from mmnmt_tf.text.review.lexicons import is_word_of, words_of
from mmnmt_tf.text.review.numbers import possible_numbers, stated_numbers

# Set on Multi30K's training pairs, with tools/check_review.py.
_SHORTEST, _LONGEST = 0.71, 1.45  # of the usual length
_SLACK = 12  # characters added to both sides, since a short text's length varies more
_NAME_START = 4  # letters that a name keeps when it is inflected or respelt
_LONGEST_REPEAT = 30  # words

_UNITS = words("mm cm km kg mg ml ft lb lbs oz mph")
_QUOTED = re.compile(r"""["“„«][^"“”„«»]*["”“»]""")
_INSIDE_SENTENCE = re.compile(r"(?<=[\w,]) +([^\W\d_]{2,})")


def negations(source: Text, translation: Text) -> Iterator[str]:
    if UNKNOWN in (source.language, translation.language):
        return
    for change, one, other in _both_ways(source, translation):
        if one.has(one.language.negation) and not other.has(
            f"{other.language.negation}|{other.language.implied_negation}"
        ):
            yield f"negation {change}"


def numbers(source: Text, translation: Text) -> Iterator[str]:
    for change, one, other in _both_ways(source, translation):
        # An unknown language may have spelt the number out, so only its digits can be judged.
        if (stated := stated_numbers(one)) and (other.language is not UNKNOWN or stated_numbers(other)):
            yield from _note(f"number {change}", sorted(stated - possible_numbers(other)))


def tags(source: Text, translation: Text) -> Iterator[str]:
    for change, one, other in _both_ways(source, translation):
        yield from _note(f"tag {change}", Counter(one.tags) - Counter(other.tags))


def names(source: Text, translation: Text) -> Iterator[str]:
    for change, one, other in _both_ways(source, translation):
        missing = (name for name in _names(one, other) if plain(name)[:_NAME_START] not in other.joined)
        yield from _note(f"name {change}", missing)


def untranslated(source: Text, translation: Text) -> Iterator[str]:
    """A quotation or a name may stay as it is, so only words that the source has in lower case count."""
    ours, theirs = source.language, translation.language
    if theirs is UNKNOWN or ours is theirs:
        return
    written = WORD.findall(
        re.sub(rf"(?i){_QUOTED.pattern}|\b(?:{theirs.borrowed_phrases})s?\b", " ", translation.prose)
    )
    is_title = _is_title(source)
    candidates = {plain(word) for word in WORD.findall(source.prose) if word.islower() or is_title}
    copied_in_pairs = {word for pair in set(pairwise(source.words)) & set(pairwise(written)) for word in pair}

    def is_left(word: str) -> bool:
        key = word.lower()  # with its accents, which show that it is translated
        if key not in candidates or len(key) == 1 or key in _UNITS or _is_among(key, theirs.borrowed_words):
            return False
        if _is_among(key, ours.common_words):
            return True
        if theirs.capitalises_nouns:  # a borrowed noun has got its capital, unless the model writes none
            return word.islower() and not translation.prose.islower()
        is_only_ours = word in words_of(ours.code) and not _is_among(word, words_of(theirs.code))
        return word.islower() and (
            is_only_ours or word in copied_in_pairs or bool(re.fullmatch(ours.own_spelling, word))
        )

    yield from _note(f"left in {ours.name or 'the source language'}", filter(is_left, written))


def length(source: Text, translation: Text) -> Iterator[str]:
    expected = len(source.plain) * translation.language.length / source.language.length
    ratio = (len(translation.plain) + _SLACK) / (expected + _SLACK)
    if ratio < _SHORTEST or (source.words and not translation.plain.strip()):
        yield "too short"
    elif ratio > _LONGEST:
        yield "too long"


def repeats(source: Text, translation: Text) -> Iterator[str]:
    if (repeated := _repeated(translation)) and not _repeated(source):
        yield from _note("repeat", [repeated])


CHECKS = (negations, numbers, names, tags, untranslated, length, repeats)


def _both_ways(source: Text, translation: Text) -> list[tuple[str, Text, Text]]:
    return [("lost", source, translation), ("added", translation, source)]


def _note(kind: str, details: Iterable[str]) -> Iterator[str]:
    if shown := list(dict.fromkeys(details))[:3]:
        yield f"{kind}: {', '.join(each[:40] for each in shown)}"


def _names(text: Text, other: Text) -> list[str]:
    """Words with a capital that neither the start of a sentence nor a title explains."""
    if _is_title(text) or _is_title(other):
        return []
    prose, language = _QUOTED.sub(".", text.prose), text.language
    if language.capitalises_nouns:
        return list(_names_among_nouns(prose, language))
    capitalised = (word for word in _INSIDE_SENTENCE.findall(prose) if word[0].isupper())
    return [
        word
        for word in capitalised
        if not (_is_among(plain(word), language.common_words) or re.fullmatch(language.translated_names, plain(word)))
    ]


def _names_among_nouns(prose: str, language: Language) -> Iterator[str]:
    """What follows a preposition with no article: two words with capitals, or one that is no noun that we know."""
    for before, first, second in re.findall(r"\b(?=(\w+) ([^\W\d_]+)\b(?!-)(?: ([^\W\d_]+)\b)?)", prose):
        if plain(before) not in language.before_names or not first.istitle():
            continue
        if second.istitle():
            yield f"{first} {second}"
        elif not (is_word_of(language.code, first) or re.fullmatch(language.noun_spelling, first.lower())):
            yield first


def _is_title(text: Text) -> bool:
    """Whether even its longer words all have capitals. A single one is no sign of that."""
    longer = [word for word in WORD.findall(text.prose) if len(word) > 3]
    return not text.language.capitalises_nouns and len(longer) > 1 and all(word[0].isupper() for word in longer)


def _is_among(word: str, words: frozenset[str]) -> bool:
    """Its plural too."""
    return not words.isdisjoint({word, word.removesuffix("s"), word.removesuffix("es")})


def _repeated(text: Text) -> str | None:
    """The first word or phrase that stands twice in a row."""
    tokens = re.findall(r"\w+", text.prose)
    keys = [token.lower() for token in tokens]
    for start, key in enumerate(keys):
        for size in range(1, min(_LONGEST_REPEAT, (len(keys) - start) // 2) + 1):
            if keys[start + size] != key or keys[start : start + size] != keys[start + size : start + 2 * size]:
                continue
            if size > 1 or key not in text.language.may_double:
                return " ".join(tokens[start : start + size])
    return None
