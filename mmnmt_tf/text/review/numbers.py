"""Finds the numbers of a text, in digits or in words, in one spelling for all languages."""

import re
from functools import cache

from mmnmt_tf.text.review.language import NEVER, Language, Text

_DIGITS = re.compile(r"\d{1,3}(?:[ ,.']\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,:]\d+)*|(?<![\w.])\.\d+")


def stated_numbers(text: Text) -> set[str]:
    """Those that a translation must have."""
    numbers = text.language.numbers
    found = re.findall(rf"\b(?:{_number_words(text.language, implied=False)})\b", " ".join(text.words))
    return {*map(_spelling, _DIGITS.findall(text.plain)), *(str(numbers[word]) for word in found)}


def possible_numbers(text: Text) -> set[str]:
    """Also those that start a longer word, as in `zweijährig`, and those that a word such as `couple` implies."""
    numbers = {**text.language.numbers, **text.language.implied_numbers}
    any_number = _number_words(text.language, implied=True)
    runs = re.findall(rf"\b(?:{any_number})+", " ".join(text.words))
    return stated_numbers(text) | {str(numbers[word]) for run in runs for word in re.findall(any_number, run)}


@cache
def _number_words(language: Language, implied: bool) -> str:
    """The longest first, so that `vierzehn` is not read as `vier`."""
    words = [*language.numbers, *(language.implied_numbers if implied else ())]
    return "|".join(sorted(words, key=len, reverse=True)) or NEVER


def _spelling(digits: str) -> str:
    """2,200.50 and 2.200,50 are the same number, and so are .5 and 0,5."""
    digits = re.sub(r"(?<=\d)[ ,.'](?=\d{3}(?!\d))", "", digits)
    whole, point, rest = re.sub("[,:]", ".", digits).partition(".")
    return (whole.lstrip("0") or "0") + point + rest
