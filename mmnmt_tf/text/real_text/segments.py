"""Cuts a line into the segments that are translated one by one, and keeps what stands between them."""

from collections.abc import Sequence

import tensorflow as tf

from mmnmt_tf.text.real_text.lexer import lex
from mmnmt_tf.text.splitting import Sentences, split_sentences
from mmnmt_tf.text.symbols import PLACEHOLDERS
from mmnmt_tf.text.tokens import CUT, Tokens, matches, shifted

_BULLET = r"(?:[-*•>]|#{1,6}) "
_BLOCK_TAG = r"(?i:</?(?:br|hr|p|div|ul|ol|li|h[1-6]|table|tr|td|th|figcaption|blockquote)(?:[ /][^<>]*)?>)"
_BREAK = rf"(?:^(?:{_BULLET})+| ?(?:\n(?:{_BULLET})*|{_BLOCK_TAG}| \| ) ?)+"
# After an abbreviation, these words show that a sentence has ended all the same.
_OPENERS = "A|An|The|This|These|That|There|He|She|It|They|We|I|You|His|Her|Their|Our|Two|Three|Some"


def segments(lines: tf.Tensor, abbreviations: Sequence[str], alphabet: str) -> Sentences:
    """A segment is a sentence, but ends at any line break, and before it would run out of placeholders."""
    marked = tf.strings.regex_replace(lines, _BREAK, rf"{CUT}\0{CUT}")
    # Text and breaks take turns, and a line starts and ends with text, which may be empty.
    places, parts, _ = tf.raw_ops.StringSplitV2(input=marked, sep=CUT)
    is_text = places[:, 1] % 2 == 0
    after = tf.where(shifted(is_text, 1, True), "", shifted(parts, 1, ""))
    blocks = Sentences(*(tf.boolean_mask(each, is_text) for each in (parts, places[:, 0], after)))
    sentences = _within(blocks, _outside_tags(blocks.text, abbreviations))
    return _within(sentences, _within_the_placeholders(sentences.text, alphabet))


def _outside_tags(blocks: tf.Tensor, abbreviations: Sequence[str]) -> Sentences:
    """A tag's attribute may hold full stops, so its spaces are hidden from the splitter."""
    parts = Tokens.matching(blocks, r"<\pL[^<>]*>|[^<]+|<")
    hidden = tf.where(matches(parts.text, "<.*"), tf.strings.regex_replace(parts.text, " ", CUT), parts.text)
    found = split_sentences(parts.join(hidden, ""), abbreviations, _OPENERS)
    return found._replace(text=tf.strings.regex_replace(found.text, CUT, " "))


def _within_the_placeholders(sentences: tf.Tensor, alphabet: str) -> Sentences:
    lexed = lex(sentences, alphabet)
    tokens, starts = lexed.tokens, ~lexed.is_text & ~lexed.continues
    number = tokens.running_count(starts)
    cut = starts & (number > 1) & (number % len(PLACEHOLDERS) == 1)
    places, parts, _ = tf.raw_ops.StringSplitV2(
        input=tokens.join(tf.where(cut, CUT, "") + lexed.as_written(), ""), sep=CUT
    )
    return Sentences(tf.strings.strip(parts), places[:, 0], tf.where(matches(shifted(parts, 1, ""), " .*"), " ", ""))


def _within(wholes: Sentences, parts: Sentences) -> Sentences:
    """`parts` are cut from the text of `wholes`. Each gets its whole's line, and the last one what follows that."""
    is_last = shifted(parts.line, 1, -1) != parts.line
    after = tf.where(is_last, tf.gather(wholes.after, parts.line), parts.after)
    return Sentences(parts.text, tf.gather(wholes.line, parts.line), after)
