"""Turns Python's regular expressions and sets of characters into RE2's, which `tf.strings` runs."""

import re
from collections.abc import Iterable
from itertools import groupby

import tensorflow as tf

from mmnmt_tf.text.moses import Rule


def span(first: int, last: int) -> str:
    """A range of code points, to go inside brackets."""
    return rf"\x{{{first:x}}}" if first == last else rf"\x{{{first:x}}}-\x{{{last:x}}}"


def spans(characters: str) -> str:
    """The characters as ranges, to go inside brackets. Listed one by one, they would slow every load of the model."""
    codes = sorted(set(map(ord, characters)))
    runs = ([code for _, code in run] for _, run in groupby(enumerate(codes), lambda pair: pair[1] - pair[0]))
    return "".join(span(run[0], run[-1]) for run in runs)


def one_of(words: Iterable[str]) -> str:
    return "(?:" + "|".join(map(re.escape, sorted(words))) + ")"


def pattern(source: str | re.Pattern[str], classes: Iterable[str] = ()) -> str:
    """One of sacremoses's patterns for RE2. `classes` are the lists of characters that it may spell out."""
    text = source if isinstance(source, str) else source.pattern
    for characters in sorted(classes, key=len, reverse=True):
        if characters in text:
            text = text.replace(characters, spans(characters))
    # RE2's \d is ASCII only, and it refuses a backslash before anything but ASCII.
    return re.sub(r"\\([^\x00-\x7f])", r"\1", text.replace(r"\d", r"\p{Nd}"))


def rules(sources: Iterable[tuple[str | re.Pattern[str], str]], classes: Iterable[str] = ()) -> list[Rule]:
    return [(pattern(source, classes), re.sub(r"\\g<(\d)>", r"\\\1", new)) for source, new in sources]


def rewrite(text: tf.Tensor, replacements: Iterable[Rule]) -> tf.Tensor:
    for old, new in replacements:
        text = tf.strings.regex_replace(text, old, new)
    return text
