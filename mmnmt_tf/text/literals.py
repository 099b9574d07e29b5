"""Finds what must come through a translation as it was typed, and puts placeholders in its place.

A literal is a number, a name, a URL, an emoji, a glossary's term, or any word that training never saw.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.text import restoring
from mmnmt_tf.text.codecs import whole_characters
from mmnmt_tf.text.glossary import Glossary
from mmnmt_tf.text.symbols import GAP, PLACEHOLDERS
from mmnmt_tf.text.tokens import Tokens, join_groups, matches, space_before
from mmnmt_tf.text.words import COMMON, UNSEEN, KnownWords, Words

_PUNCTUATION = r"""[-.,;:!?'"()&]|\.\.\."""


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
        self._known, terms = KnownWords(known), Words.of(tf.constant(list(glossary or {}), tf.string))
        keys = [key.decode() for key in terms.tokens.join(terms.keys, " ").numpy()]
        self._glossary = Glossary(dict(zip(keys, (glossary or {}).values(), strict=True)))
        self.resources = [self._known.table, self._glossary.table]

    def mask(self, sentences: tf.Tensor) -> Masked:
        parts, is_literal, translation = self.spans(sentences)
        number = tf.maximum(parts.running_count(is_literal) - 1, 0)
        lines = parts.join(
            tf.where(is_literal, space_before(parts.text) + tf.gather(PLACEHOLDERS, number), parts.text), ""
        )

        def by_placeholder(text: tf.Tensor) -> tf.Tensor:
            places = tf.cast(parts.line, tf.int32) * len(PLACEHOLDERS) + number
            text = tf.where(is_literal, tf.strings.strip(text), "")
            return tf.reshape(join_groups(text, places, parts.line_count * len(PLACEHOLDERS)), [-1, len(PLACEHOLDERS)])

        has_word = matches(lines, rf".*(?:\pL|{GAP}).*")
        copies = tf.where(has_word, "", parts.join(translation, ""))
        return Masked(lines, by_placeholder(parts.text), by_placeholder(translation), copies)

    def mask_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> tuple[list[str], list[str]]:
        """Puts a placeholder on both sides for each literal that the target repeats. One that it translates stays."""
        spans = self.spans(tf.constant(sources, tf.string))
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

    def faults(self, pieces: tf.Tensor, masked: Masked) -> tf.Tensor:
        """What to take off the score of each hypothesis (sentences, n, time)."""
        return restoring.faults(pieces, masked.translations)

    def restore(self, pieces: tf.Tensor, masked: Masked) -> tf.Tensor:
        """The lines (sentences, n) that the pieces (sentences, n, time) spell."""
        text = tf.strings.reduce_join(restoring.with_literals(pieces, masked.translations), axis=2)
        lines = whole_characters(tf.strings.strip(tf.strings.regex_replace(text, "▁+", " ")))
        return restoring.with_missing(lines, pieces, masked.translations)

    def spans(self, sentences: tf.Tensor) -> Spans:
        words = Words.of(sentences)
        tokens, is_gap = words.tokens, matches(words.keys, "_{3,}")
        term, in_term = self._glossary.find(tokens, words.keys)
        copied = self._copied(words, is_gap) & ~in_term
        # Neighbouring literals are one, and so are the words of a term.
        continues = tf.where(in_term, term == "", copied & tokens.previous(copied, False))
        literal = copied | in_term
        # With too few placeholders, the last takes the rest of the sentence. It is not translated, but it is not lost.
        number = tokens.running_count(literal & ~continues)
        crowded = tokens.any_in_line(number > len(PLACEHOLDERS))
        continues |= crowded & tokens.previous(number >= len(PLACEHOLDERS), False)

        text = tf.where(is_gap, space_before(tokens.text) + GAP, tokens.text)
        translation = tf.where(term != "", space_before(text) + term, tf.where(in_term, "", text))
        part, firsts = tf.cumsum(tf.cast(~continues, tf.int32)) - 1, tf.where(~continues)[:, 0]
        text, translation = (join_groups(each, part, tf.size(firsts)) for each in (text, translation))
        parts = Tokens(text, tf.gather(tokens.line, firsts), tokens.line_count)
        return Spans(parts, tf.gather(literal, firsts), translation)

    def _copied(self, words: Words, is_gap: tf.Tensor) -> tf.Tensor:
        """The tokens that must come through as they are."""
        tokens, familiarity = words.tokens, self._known.familiarity(words)
        unseen = (familiarity == UNSEEN) & ~is_gap & ~matches(words.keys, _PUNCTUATION)
        copied = unseen | self._known.names(words, familiarity == COMMON)
        # The stop of Dr. or U.S., unless it also ends the sentence.
        inner_stop = (tokens.text == ".") & matches(tokens.following(tokens.text, ""), " .*")
        return copied | (inner_stop & tokens.previous(copied, False))
