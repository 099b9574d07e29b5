"""Cuts raw sentences into tokens, and says which of them the model must not translate."""

from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.text.symbols import HINT_END, HINT_START
from mmnmt_tf.text.tokens import Tokens, matches

# Markdown's marks are tags only in pairs. These characters, which no text holds, enclose those that are.
_OPENS, _CLOSES, _ENDS = "\x02", "\x04", "\x03"
_CHOSEN = "\x05"  # starts a hint that is already written into the sentence
_HINT = f"{_CHOSEN}[^{_ENDS}]*{_ENDS}"
_PAIR = rf"{_OPENS}\2{_ENDS}\3{_CLOSES}\4{_ENDS}"
_MARKDOWN = [
    (r"()(!?\[)([^\[\]]+)(\]\((?:[^()]|\([^()]*\))*\))", _PAIR),
    (r"()(\*{1,3})([^* ](?:[^*]*[^* ])?)(\*{1,3})", _PAIR),
    (r"()(~~)([^~]+)(~~)", _PAIR),
    (r"(^|[ (])(__?)([^_ ](?:[^_]*[^_ ])?)(__?)($|[ .,;:!?)])", rf"\1{_PAIR}\5"),
]
_OPENING = rf"<[A-Za-z][\w:-]*(?: [^<>]*[^<>/])?>|{_OPENS}[^{_ENDS}]*{_ENDS}"
_CLOSING = rf"</[A-Za-z][\w:-]*>|{_CLOSES}[^{_ENDS}]*{_ENDS}"

# With many classes as large as \pL, a pattern outgrows RE2's quick matcher.
_LATIN = r"0-9A-Za-zÀ-ÖØ-öø-ɏ"
_IN_LINK = rf'[^ <>"“”()\[\]{_CLOSES}]|\([^ <>"()]*\)'
_ENDS_LINK = rf"""[^ <>"“”()\[\]{_CLOSES}.,;:!?']|\([^ <>"()]*\)"""
_UNITS = r"ft|lbs?|oz|fl\.? oz|mph|mi|yds?|gal|acres?|sq\.? ft|°F"  # T5 tends to turn 6 ft into 6 m
_LITERALS = [
    rf"(?:https?://|www\.)(?:{_IN_LINK})*(?:{_ENDS_LINK})",
    rf"[{_LATIN}._%+-]+@[{_LATIN}-]+(?:\.[{_LATIN}-]+)+",
    rf"[\w.-]+\.(?i:com|org|net|edu|gov|io|de|fr|uk|jpe?g|png|gif|tiff?|pdf|mp[34])\b(?:/(?:{_IN_LINK})*(?:{_ENDS_LINK}))?",
    r"[#@][\pL\pN_]+",
    r"\$?\{\{?[^{}]{0,80}\}\}?|%(?:\(\w+\)|\d+\$)?[-+]?\d*(?:\.\d+)?[sdif]\b",  # format fields
    r"&#?\w+;|<[A-Za-z][^<>]*/>|`[^`]+`|_{3,}",
    rf"""[\d¼-¾][\d.,/¼-¾]*[ -]?(?:{_UNITS})\b|\d+' ?\d+(?:"|'')""",
    r"[$€£]?\.\d+",  # without its zero, the point is easily lost
    rf"[{_LATIN}]+(?:_[{_LATIN}]+)+",
    r"(?:[A-ZÄÖÜ]+[-/]?\d|\d+[A-Z])[A-Z\d]*(?:[-/][A-Z\d]+)*\b",  # such as a product's code
]
_LITERAL = "|".join(_LITERALS)
_WORD = r"\d+(?:[.,:]\d+)+|[\pL\pN][\pL\pN\pM]*|\.\.\.|[^ ]"


class Lexed(NamedTuple):
    """Each field has an entry for each token of a batch. A token keeps the space before it."""

    tokens: Tokens
    is_literal: tf.Tensor
    opens: tf.Tensor  # a tag
    closes: tf.Tensor
    is_hint: tf.Tensor

    def as_written(self) -> tf.Tensor:
        """The tokens' text, which `lex` reads in the same way again."""
        return tf.where(
            self.is_hint,
            tf.strings.regex_replace(self.tokens.text, "^( ?)(.*)$", rf"\1{_CHOSEN}\2{_ENDS}"),
            self.tokens.text,
        )

    @property
    def is_text(self) -> tf.Tensor:
        return ~(self.is_literal | self.opens | self.closes)

    @property
    def continues(self) -> tf.Tensor:
        """Neighbouring literals are one, and so are neighbouring tags of a kind."""
        kinds = (self.is_literal, self.opens, self.closes)
        return tf.reduce_any([each & self.tokens.previous(each, False) for each in kinds], axis=0)


def lex(sentences: tf.Tensor, alphabet: str) -> Lexed:
    """A word with a character outside the model's `alphabet` is a literal too."""
    for pattern, marked in _MARKDOWN:
        sentences = tf.strings.regex_replace(sentences, pattern, marked)
    tokens = Tokens.matching(sentences, f" ?(?:{_HINT}|{_OPENING}|{_CLOSING}|{_LITERAL}|{_WORD})")
    opens, closes, is_hint = (matches(tokens.text, f" ?(?:{each})") for each in (_OPENING, _CLOSING, _HINT))
    spelt = "".join(rf"\x{{{ord(each):x}}}" for each in f"{alphabet} …‚")
    is_literal = matches(tokens.text, f" ?(?:{_LITERAL})") | ~matches(tokens.text, f"[{spelt}]*") | _inches(tokens)
    text = tf.strings.regex_replace(tokens.text, f"[{_OPENS}{_CLOSES}{_CHOSEN}{_ENDS}]", "")
    return Lexed(tokens._replace(text=text), is_literal & ~(opens | closes | is_hint), opens, closes, is_hint)


def _inches(tokens: Tokens) -> tf.Tensor:
    """The two tokens of `10"`, unless a quotation has begun before them. T5 would write another unit."""
    before = tokens.previous(tokens.text, "")
    after_a_number = matches(tokens.text, '["”″]') & matches(before, r" ?\d[\d.,]*")
    is_mark = after_a_number & (tokens.running_count(matches(tokens.text, ' ?["“„]') & ~after_a_number) == 0)
    return is_mark | tokens.following(is_mark, False)


def written_hints(translations: tf.Tensor, endings: tf.Tensor) -> tf.Tensor:
    """To put into a sentence in place of a word. No user's text can pass for one."""
    return f"{_CHOSEN}{HINT_START} " + translations + HINT_END + endings + _ENDS
