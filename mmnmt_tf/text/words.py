"""Cuts raw sentences into words and punctuation, and knows how familiar training has made each word."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import tensorflow as tf

from mmnmt_tf.text.codecs import lookup_table
from mmnmt_tf.text.tokens import CUT, Tokens, folded, join_groups, matches

# How well training knows a word. With a capital inside a sentence, only a common one is not taken for a name.
UNSEEN, SEEN, COMMON = 0, 1, 2
_COMMON_FROM = 20  # occurrences
_NAME_KNOWN_FROM = 10  # a model garbles a name that it has seen less often

_START = r"(?:[#@]?[\pL\pN]|[-+]\pN)"
# A token keeps the space before it. Punctuation inside a word stays there, which keeps a URL or a price whole.
_TOKEN = rf""" ?(?:_{{3,}}|{_START}(?:[^ "“”—\p{{So}}{CUT}]*[\pL\pN\pM])?|[^ {CUT}])"""
_NUMBER_IN_A_WORD = r"(^| )(\d+)(-\pL{3,}(?:-\pL+)*(?:[ .,]|$))"  # 10-year-old
_WORD = r"\pL+(?:[-/',]\pL+)*"
_MINOR_WORD = r"\pL\pL?|the|and|but|for|off|out|with|from|into|onto|over|near"  # these stay small in a Title


class Words(NamedTuple):
    """Each field has an entry for each token of a batch."""

    tokens: Tokens
    keys: tf.Tensor  # in lower case, and without the space
    is_word: tf.Tensor
    is_first: tf.Tensor  # the first word of its line
    has_capital: tf.Tensor  # false throughout a line in capitals or in Title Case, where capitals say nothing

    @classmethod
    def of(cls, lines: tf.Tensor) -> Self:
        lines = tf.strings.regex_replace(lines, _NUMBER_IN_A_WORD, rf"\1\2{CUT}\3")
        tokens = Tokens.matching(lines, _TOKEN)
        keys = folded(tf.strings.strip(tokens.text))
        is_word = matches(keys, _WORD)
        capital = is_word & matches(tokens.text, r".*\p{Lu}.*")
        in_ordinary_line = tokens.any_in_line(is_word & ~capital & ~matches(keys, _MINOR_WORD))
        return cls(tokens, keys, is_word, is_word & (tokens.running_count(is_word) == 1), capital & in_ordinary_line)


class KnownWords:
    """`known` is from `learn_known_words`."""

    def __init__(self, known: Mapping[str, int]) -> None:
        self.table = lookup_table(["", *known], tf.constant([COMMON, *known.values()]), UNSEEN)

    def familiarity(self, words: Words) -> tf.Tensor:
        """A word such as t-shirt is as well known as its rarest part."""
        parts = _parts_of(words.keys)
        rarest = tf.math.unsorted_segment_min(self.table.lookup(parts.text), parts.line, parts.line_count)
        return tf.where(words.is_word, rarest, UNSEEN)

    def names(self, words: Words, is_common: tf.Tensor) -> tf.Tensor:
        """Mark Brown and Main Street are made of known words, and only their capitals give them away."""
        tokens, keys = words.tokens, words.keys
        capital = words.has_capital & ~(words.is_first & is_common)
        capital |= (keys == "&") & tokens.previous(capital, False) & tokens.following(capital, False)
        continues = capital & tokens.previous(capital, False)
        in_phrase = continues | tokens.following(capital, False)
        # Neighbours with capitals are a name unless training knows them together, as it does German Shepherd.
        phrase_number = tf.cumsum(tf.cast(~continues, tf.int32)) - 1
        phrase = tf.gather(join_groups(keys, phrase_number, tf.size(keys), " "), phrase_number)
        return capital & tf.where(in_phrase, self.table.lookup(phrase) != COMMON, ~words.is_first & ~is_common)


def learn_known_words(lines: Sequence[str]) -> dict[str, int]:
    """SEEN or COMMON for the words of the training sources, and for phrases with capitals, such as German Shepherd."""
    tokens, keys, is_word, is_first, capital = Words.of(tf.constant(lines, tf.string))
    capital &= ~is_first

    def counted(chosen: tf.Tensor) -> Counter[str]:
        return Counter(part.decode() for part in _parts_of(tf.boolean_mask(keys, chosen)).text.numpy())

    counts, with_capital, known = counted(is_word), counted(capital), {}
    for word, count in sorted(counts.items()):
        if with_capital[word] <= count / 2:
            known[word] = COMMON if count >= _COMMON_FROM else SEEN
        elif count >= _NAME_KNOWN_FROM:
            known[word] = COMMON
    runs = tokens.join(tf.where(capital, keys, CUT), " ").numpy()
    phrases = Counter(phrase.strip() for line in runs for phrase in line.decode().split(CUT))
    return known | {phrase: COMMON for phrase, count in sorted(phrases.items()) if " " in phrase and count > 2}


def _parts_of(keys: tf.Tensor) -> Tokens:
    return Tokens.of(tf.strings.regex_replace(keys, "[-/',]", " "))
