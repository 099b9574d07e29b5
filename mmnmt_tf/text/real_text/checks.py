"""What a hypothesis must hold besides its placeholders: its hints' words, its numbers, its negation and its tags."""

import tensorflow as tf

from mmnmt_tf.text.symbols import CLOSING_TAGS, OPENING_TAGS
from mmnmt_tf.text.tokens import Tokens, matches

OPENING, CLOSING = ("[" + "".join(symbols) + "]" for symbols in (OPENING_TAGS, CLOSING_TAGS))
_NEGATION = {
    "en": r"not|no|never|without|none|nobody|nothing|nowhere|neither|cannot|\w+n['’]t",
    "de": r"nicht\pL*|kein\pL*|nie|niemals|niemand\pL*|nirgend\pL*|ohne|weder|nein|nr"
    r"|\pL+(?:los|frei|leer)(?:e[mnrs]?)?|\pL*verbot\pL*|oberkörper",
    "fr": r"ne|n|pas|non|sans|jamais|aucune?|rien|ni|nue?s?|interdi\pL*",
}


def loses_negation(lines: tf.Tensor, sources: tf.Tensor, language: str) -> tf.Tensor:
    """For lines (sentences, n). A fluent model may well prefer `with a helmet` to `without`."""

    def negates(text: tf.Tensor, words: str) -> tf.Tensor:
        return matches(text, rf"(?i)(?:.*\PL)?(?:{words})(?:\PL.*)?")

    return negates(sources, _NEGATION["en"])[:, None] & ~negates(lines, _NEGATION.get(language, ".*"))


def stems(words: tf.Tensor) -> tf.Tensor:
    """What stays of each word, or of the last word of a phrase, however it is inflected."""
    return tf.strings.regex_replace(_plain(words), r"^(?:.* )?(\S{3,}?)(?:e[nmrs]?|s)?$", r"\1")


def holds(lines: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """Whether each of the lines (N,) holds its wanted stem or number (N,)."""
    return holds_exactly(_plain(lines), wanted)


def holds_exactly(lines: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    lines, wanted = lines[:, None], wanted[:, None]
    sizes = tf.strings.length(lines)
    # TensorFlow's patterns are fixed, so each start is tried.
    starts = tf.minimum(tf.range(tf.reduce_max(tf.pad(sizes[:, 0], [[0, 1]])) + 1), sizes)
    lengths = tf.strings.length(wanted) + 0 * starts
    return tf.reduce_any(tf.strings.substr(tf.tile(lines, [1, tf.shape(starts)[1]]), starts, lengths) == wanted, axis=1)


def count_missing(lines: tf.Tensor, required: Tokens) -> tf.Tensor:
    """How many of its sentence's `required` strings each of the lines (sentences, n) lacks."""
    n = tf.shape(lines)[1]
    found = holds(tf.reshape(tf.gather(lines, required.line), [-1]), tf.repeat(required.text, n))
    missing = tf.reshape(tf.cast(~found, tf.float32), [tf.size(required.text), n])
    return tf.math.unsorted_segment_sum(missing, required.line, required.line_count)


def tags_are_whole(lines: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    """Whether the lines (sentences, n) open and close tags in the order of their sources (sentences,)."""

    def pattern(text: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_replace(tf.strings.regex_replace(only_tags(text), OPENING, "("), CLOSING, ")")

    return pattern(lines) == pattern(sources)[:, None]


def only_tags(text: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(text, f"[^{OPENING[1:-1]}{CLOSING[1:-1]}]", "")


def _plain(text: tf.Tensor) -> tf.Tensor:
    """In lower case and without umlauts, which a plural may add."""
    text = tf.strings.lower(text, encoding="utf-8")
    for umlaut, vowel in zip("äöü", "aou", strict=True):
        text = tf.strings.regex_replace(text, umlaut, vowel)
    return text
