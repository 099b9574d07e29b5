"""A target language's rules for letters, spaces, quotes and elision, where a model cannot be relied on."""

import tensorflow as tf

from mmnmt_tf.text.symbols import CLOSING_TAGS, PLACEHOLDERS
from mmnmt_tf.text.tokens import matches

_BEFORE_A_VOWEL = "\x06"  # no text holds it
_WORD_END = rf"[\pL\pN)»{''.join((*PLACEHOLDERS, *CLOSING_TAGS))}]"
# T5 learnt one unknown piece for all these letters. So it knows what follows each, but may write another of them.
LETTERS = {
    "de": {
        "Ä": r"pfel|lte|nder|rzt|gypt|rm|hn|u[ßs]|ra\b|rg|th|qu|sth|ste(?:[^r]|$)|stchen|mt|ng|hre|xt|sch",
        "Ö": r"l(?:[^t]|t[^e]|$)|k[ou]|ff|sterr|stl|stro|rt|fen|de|sen?\b|hrchen",
    },
    "fr": {
        "À": " ",
        "Ç": r"a\b",
        "Ê": "tre|tes",
        "Â": "g[eé]|ne|me",
        "œ": "u|il",
        "ï": r"s\b|que|f\b|ve|land|ti|ne|wan|d",
        "ë": r"l\b|li|n\b",
    },
}
# T5 may change the point of 2,200.50 and keep its comma. Each pass mends one comma, so three do for billions.
_THOUSANDS = r"(\d),(\d{3}(?:[.\x{a0}]\d{3})*,\d\d?)\b"
_SPACING = {
    "de": [(_THOUSANDS, r"\1.\2")] * 3,
    "fr": [
        *[(_THOUSANDS, "\\1\u00a0\\2")] * 3,
        (r'(^|[ (\'’])["“„«] ?([^"“”„«»]*[^"“”„«» ]) ?["”“»]', "\\1«\u00a0\\2\u00a0»"),
        (rf"({_WORD_END}) ?([;!?]+|:)($|[ \x{{a0}})])", "\\1\u00a0\\2\\3"),
    ],
}
_ELISION = {"fr": rf"(?i)(^|[ (\x{{a0}}])(?:(l)[ea]|(d|qu)e) {_BEFORE_A_VOWEL}"}
_VOWEL_FIRST = r"(?i)[aeiouà-æè-ïò-öø-üāēīōūœ][\pL -]*"


def respelt(lines: tf.Tensor, language: str) -> tf.Tensor:
    """With the capital that the rest of each word asks for."""
    capitals = {letter: rest for letter, rest in LETTERS.get(language, {}).items() if letter.isupper()}
    for letter, rest in capitals.items():
        lines = tf.strings.regex_replace(lines, f"[{''.join(capitals)}]({rest})", rf"{letter}\1")
    return lines


def spaced(lines: tf.Tensor, language: str) -> tf.Tensor:
    """For lines that still hold their placeholders, so that no link or code is touched."""
    for pattern, written in _SPACING.get(language, []):
        lines = tf.strings.regex_replace(lines, pattern, written)
    return lines


def marked_for_elision(literals: tf.Tensor, language: str) -> tf.Tensor:
    if language not in _ELISION:
        return literals
    return tf.where(matches(literals, _VOWEL_FIRST), _BEFORE_A_VOWEL + literals, literals)


def elided(lines: tf.Tensor, language: str) -> tf.Tensor:
    """For lines with literals from `marked_for_elision`: `de Oświęcim` becomes `d'Oświęcim`."""
    if language not in _ELISION:
        return lines
    return tf.strings.regex_replace(
        tf.strings.regex_replace(lines, _ELISION[language], r"\1\2\3'"), _BEFORE_A_VOWEL, ""
    )
