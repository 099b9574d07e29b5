"""Splits a line into sentences, since a model that has learnt single ones drops parts of several."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.text.moses import Moses
from mmnmt_tf.text.tokens import Tokens, matches, shifted

_NOT_IN_MOSES = {"en": ["approx", "ave", "blvd", "etc", "inc", "jr", "ltd", "mt"]}


class Sentences(NamedTuple):
    text: tf.Tensor  # string (N,). A blank line is one blank sentence.
    line: tf.Tensor  # int64 (N,)
    after: tf.Tensor  # string (N,): what stands between it and the next sentence of its line


def abbreviations_of(language: str) -> list[str]:
    """Words whose full stop ends no sentence. One that ends in # counts only before a number."""
    listed = [word.replace(" #NUMERIC_ONLY#", "#") for word in Moses(language).tokenizer.NONBREAKING_PREFIXES]
    return sorted({word.lower() for word in listed + _NOT_IN_MOSES.get(language, [])})


def split_sentences(lines: tf.Tensor, abbreviations: Sequence[str], openers: str | None = None) -> Sentences:
    """`openers` matches the words that start a sentence even after an abbreviation."""

    def one_of(words: Sequence[str]) -> str:
        return rf"(?i)\pP*(?:{'|'.join(map(re.escape, words))})\."

    words = Tokens.of(lines)
    following = words.following(words.text, "")
    before_number = [word[:-1] for word in abbreviations if word.endswith("#")]
    abbreviated = (
        matches(words.text, one_of(abbreviations))
        | matches(words.text, r"\pP*(?:\pL\.){2,}")  # U.S.
        | (matches(words.text, one_of(before_number)) & matches(following, r"\pN.*"))
    )
    if openers:
        abbreviated &= ~matches(following, openers) | matches(words.text, r"\pP*\p{Lu}\pL{0,3}\.")  # but for Dr. or J.
    # After a closing quote or three dots a sentence often goes on, and only a capital says that it does not.
    doubtful = matches(words.text, r""".*(?:[.!?]["'”’»)\]]+|\.\.\.|…)""")
    capital_next = matches(following, r"\pP*\p{Lu}.*") & words.any_in_line(matches(words.text, r".*\p{Ll}.*"))
    ends = tf.where(doubtful, capital_next, matches(words.text, r".*[.!?]") & ~abbreviated)
    separators = tf.where(tf.equal(following, ""), "", tf.where(ends, "\n", " "))
    indices, text, _ = tf.raw_ops.StringSplitV2(input=words.join(words.text + separators, ""), sep="\n")
    line = indices[:, 0]
    return Sentences(text, line, tf.where(shifted(line, 1, -1) == line, " ", ""))
