"""Finds what must come through a translation as it was typed, and puts placeholders in its place.

A literal is a number, a name, a URL, an emoji, a glossary's term, or any word that training never saw.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.text.codecs import lookup_table
from mmnmt_tf.text.symbols import GAP, PLACEHOLDERS
from mmnmt_tf.text.tokens import Tokens, folded, join_groups

# How well training knows a word. With a capital inside a sentence, only a common one is not taken for a name.
UNSEEN, SEEN, COMMON = 0, 1, 2
_COMMON_FROM = 20  # occurrences
_NAME_KNOWN_FROM = 10  # a model garbles a name that it has seen less often

_CUT = "\x1f"
_START = r"(?:[#@]?[\pL\pN]|[-+]\pN)"
# A token keeps the space before it. Punctuation inside a word stays there, which keeps a URL or a price whole.
_TOKEN = rf""" ?(?:_{{3,}}|{_START}(?:[^ "“”—\p{{So}}{_CUT}]*[\pL\pN\pM])?|[^ {_CUT}])"""
_NUMBER_IN_A_WORD = r"(^| )(\d+)(-\pL{3,}(?:-\pL+)*(?:[ .,]|$))"  # 10-year-old
_WORD = r"\pL+(?:[-/',]\pL+)*"
_PUNCTUATION = r"""[-.,;:!?'"()&]|\.\.\."""
_MINOR_WORD = r"\pL\pL?|the|and|but|for|off|out|with|from|into|onto|over|near"  # these stay small in a Title
_matches = tf.strings.regex_full_match


class Spans(NamedTuple):
    """The sentences in parts, each with the space before it. A literal is one part."""

    parts: Tokens
    is_literal: tf.Tensor  # (N,)
    translation: tf.Tensor  # (N,): the part itself, but for a glossary's term


class Masked(NamedTuple):
    lines: tf.Tensor  # (sentences,), with placeholders
    originals: tf.Tensor  # (sentences, placeholders): what each stands for; "" if it is unused
    translations: tf.Tensor  # (sentences, placeholders): what each is to become
    copies: tf.Tensor  # (sentences,): the translation of a sentence that has no word to translate; else ""


class Literals:
    """`known` is from `learn_known_words`. `glossary` gives the translation of each of its terms."""

    def __init__(self, known: Mapping[str, int], glossary: Mapping[str, str] | None = None) -> None:
        self._known = lookup_table(["", *known], tf.constant([COMMON, *known.values()]), UNSEEN)
        self._terms, self._longest_term = None, 0
        if glossary:
            tokens = _tokens(tf.constant(list(glossary)))
            keys = [key.decode() for key in tokens.join(_keys(tokens), " ").numpy()]
            terms = dict(zip(keys, glossary.values(), strict=True))
            self._terms = lookup_table(list(terms), list(terms.values()), "")
            self._longest_term = max(key.count(" ") + 1 for key in keys)
        self.resources = [self._known, *([] if self._terms is None else [self._terms])]

    def mask(self, sentences: tf.Tensor) -> Masked:
        parts, is_literal, translation = self.spans(sentences)
        number = tf.maximum(parts.running_count(is_literal) - 1, 0)
        lines = parts.join(
            tf.where(is_literal, _space_of(parts.text) + tf.gather(PLACEHOLDERS, number), parts.text), ""
        )

        def by_placeholder(text: tf.Tensor) -> tf.Tensor:
            places = tf.cast(parts.line, tf.int32) * len(PLACEHOLDERS) + number
            text = tf.where(is_literal, tf.strings.strip(text), "")
            return tf.reshape(join_groups(text, places, parts.line_count * len(PLACEHOLDERS)), [-1, len(PLACEHOLDERS)])

        has_word = _matches(lines, rf".*(?:\pL|{GAP}).*")
        copies = tf.where(has_word, "", parts.join(translation, ""))
        return Masked(lines, by_placeholder(parts.text), by_placeholder(translation), copies)

    def spans(self, sentences: tf.Tensor) -> Spans:
        tokens = _tokens(sentences)
        keys = _keys(tokens)
        is_word, is_gap = _matches(keys, _WORD), _matches(keys, "_{3,}")
        familiarity = tf.where(is_word, self._familiarity(keys), UNSEEN)
        literal = tf.equal(familiarity, UNSEEN) & ~is_gap & ~_matches(keys, _PUNCTUATION)
        literal |= self._names(tokens, keys, is_word, familiarity)
        # The stop of Dr. or U.S., unless it also ends the sentence.
        literal |= tf.equal(tokens.text, ".") & tokens.neighbour(literal, -1, False) & _before_a_space(tokens)

        term, in_term = self._glossary_terms(tokens, keys)
        starts_term = tf.not_equal(term, "")
        literal &= ~in_term
        continues = tf.where(in_term, ~starts_term, literal & tokens.neighbour(literal, -1, False))
        literal |= in_term
        # With too few placeholders, the last takes the rest of the sentence. It is not translated, but it is not lost.
        number = tokens.running_count(literal & ~continues)
        crowded = tokens.any_in_line(number > len(PLACEHOLDERS))
        continues |= crowded & tokens.neighbour(number >= len(PLACEHOLDERS), -1, False)

        text = tf.where(is_gap, _space_of(tokens.text) + GAP, tokens.text)
        translation = tf.where(starts_term, _space_of(text) + term, tf.where(in_term, "", text))
        part, firsts = tf.cumsum(tf.cast(~continues, tf.int32)) - 1, tf.where(~continues)[:, 0]
        text, translation = (join_groups(each, part, tf.size(firsts)) for each in (text, translation))
        parts = Tokens(text, tf.gather(tokens.line, firsts), tokens.line_count)
        return Spans(parts, tf.gather(literal, firsts), translation)

    def _familiarity(self, keys: tf.Tensor) -> tf.Tensor:
        """A word such as t-shirt is as well known as its rarest part."""
        parts = _parts_of_words(keys)
        return tf.math.unsorted_segment_min(self._known.lookup(parts.text), parts.line, parts.line_count)

    def _names(self, tokens: Tokens, keys: tf.Tensor, is_word: tf.Tensor, familiarity: tf.Tensor) -> tf.Tensor:
        """Mark Brown and Main Street are made of known words, and only their capitals give them away."""
        first, common = is_word & tf.equal(tokens.running_count(is_word), 1), tf.equal(familiarity, COMMON)
        capital = _capitalised(tokens, keys, is_word) & ~(first & common)
        capital |= tf.equal(keys, "&") & tokens.neighbour(capital, -1, False) & tokens.neighbour(capital, 1, False)
        after, before = tokens.neighbour(capital, -1, False), tokens.neighbour(capital, 1, False)
        run = tf.cumsum(tf.cast(~(capital & after), tf.int32)) - 1
        phrase = tf.gather(join_groups(keys, run, tf.size(keys), " "), run)
        return capital & tf.where(after | before, tf.not_equal(self._known.lookup(phrase), COMMON), ~first & ~common)

    def _glossary_terms(self, tokens: Tokens, keys: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The translation at each term's first token, and the tokens that terms cover. The longest term wins."""
        term, covered = tf.fill(tf.shape(keys), ""), tf.zeros_like(keys, tf.bool)
        for length in range(self._longest_term, 0, -1):
            assert self._terms is not None
            free = tf.where(covered, _CUT, keys)
            phrases = tf.strings.join([free, *(tokens.neighbour(free, k, _CUT) for k in range(1, length))], " ")
            found = self._terms.lookup(phrases)
            starts = tf.not_equal(found, "")
            for k in range(1, length):  # of two that overlap, the first
                starts &= ~tokens.neighbour(starts, -k, False)
            term, covered = tf.where(starts, found, term), covered | starts
            for k in range(1, length):
                covered |= tokens.neighbour(starts, -k, False)
        return term, covered


def learn_known_words(lines: Sequence[str]) -> dict[str, int]:
    """SEEN or COMMON for the words of the training sources, and for phrases with capitals, such as German Shepherd."""
    tokens = _tokens(tf.constant(lines, tf.string))
    keys = _keys(tokens)
    is_word = _matches(keys, _WORD)
    capital = _capitalised(tokens, keys, is_word) & (tokens.running_count(is_word) > 1)

    def counted(chosen: tf.Tensor) -> Counter[str]:
        return Counter(part.decode() for part in _parts_of_words(tf.boolean_mask(keys, chosen)).text.numpy())

    counts, with_capital, known = counted(is_word), counted(capital), {}
    for word, count in sorted(counts.items()):
        if with_capital[word] <= count / 2:
            known[word] = COMMON if count >= _COMMON_FROM else SEEN
        elif count >= _NAME_KNOWN_FROM:
            known[word] = COMMON
    runs = tokens.join(tf.where(capital, keys, _CUT), " ").numpy()
    phrases = Counter(phrase.strip() for line in runs for phrase in line.decode().split(_CUT))
    return known | {phrase: COMMON for phrase, count in sorted(phrases.items()) if " " in phrase and count > 2}


def _tokens(lines: tf.Tensor) -> Tokens:
    lines = tf.strings.regex_replace(lines, _NUMBER_IN_A_WORD, rf"\1\2{_CUT}\3")
    return Tokens.of(tf.strings.regex_replace(lines, _TOKEN, rf"\0{_CUT}"), _CUT)


def _keys(tokens: Tokens) -> tf.Tensor:
    return folded(tf.strings.strip(tokens.text))


def _parts_of_words(keys: tf.Tensor) -> Tokens:
    return Tokens.of(tf.strings.regex_replace(keys, "[-/',]", " "))


def _space_of(text: tf.Tensor) -> tf.Tensor:
    return tf.where(_matches(text, " .*"), " ", "")


def _before_a_space(tokens: Tokens) -> tf.Tensor:
    return _matches(tokens.neighbour(tokens.text, 1, ""), " .*")


def _capitalised(tokens: Tokens, keys: tf.Tensor, is_word: tf.Tensor) -> tf.Tensor:
    """Words with a capital. In a line that is all in capitals, or in Title Case, they say nothing, and none counts."""
    capital = is_word & _matches(tokens.text, r".*\p{Lu}.*")
    return capital & tokens.any_in_line(is_word & ~capital & ~_matches(keys, _MINOR_WORD))
