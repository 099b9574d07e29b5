"""A target language's rules for spaces, quotes and elision, which a model that reads placeholders cannot follow."""

import tensorflow as tf

from mmnmt_tf.text.symbols import CLOSING_TAGS, PLACEHOLDERS
from mmnmt_tf.text.tokens import matches

_BEFORE_A_VOWEL = "\x06"  # no text holds it
_WORD_END = rf"[\pL\pN)»{''.join((*PLACEHOLDERS, *CLOSING_TAGS))}]"
_SPACING = {
    "fr": [
        (r'(^|[ (\'’])["“„«] ?([^"“”„«»]*[^"“”„«» ]) ?["”“»]', "\\1«\u00a0\\2\u00a0»"),
        (rf"({_WORD_END}) ?([;!?]+|:)($|[ \x{{a0}})])", "\\1\u00a0\\2\\3"),
    ]
}
_ELISION = {"fr": rf"(?i)(^|[ (\x{{a0}}])(?:(l)[ea]|(d|qu)e) {_BEFORE_A_VOWEL}"}
_VOWEL_FIRST = r"(?i)[aeiouà-æè-ïò-öø-üāēīōūœ][\pL -]*"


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
