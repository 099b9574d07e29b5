"""A glossary for a pretrained model. A term becomes a hint, which the model inflects."""

import re
from collections.abc import Mapping

import tensorflow as tf

from mmnmt_tf.text.glossary import Glossary
from mmnmt_tf.text.real_text.lexer import lex
from mmnmt_tf.text.symbols import HINT_END, HINT_START, hint
from mmnmt_tf.text.tokens import CUT, Tokens, folded, matches

_LONGEST_TERM = 12  # tokens. A longer row matches only a whole sentence.
_STOP = "[.!?]"


class Terms:
    def __init__(self, glossary: Mapping[str, str], alphabet: str) -> None:
        tokens = lex(tf.constant(list(glossary), tf.string), alphabet).tokens
        self._translations = {
            key.decode(): translation
            for key, translation in zip(tokens.join(_keys(tokens), " ").numpy(), glossary.values(), strict=True)
        }
        short = {key: each for key, each in self._translations.items() if key.count(" ") < _LONGEST_TERM}
        plurals = {_plural(key): hint(each, "s") for key, each in short.items() if re.search("[a-z]{3}$", key)}
        self._hints = Glossary(plurals | {key: hint(each) for key, each in short.items()})
        self._whole, self._alphabet = Glossary(self._translations).table, alphabet
        self.resources = [self._hints.table, self._whole]

    def hints(self, tokens: Tokens, is_text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The hint at each term's first token, and the tokens that terms cover. Tags and links hold no term."""
        is_word = is_text | matches(tokens.text, r" ?[\pL\pN\pM-]+")
        return self._hints.find(tokens, tf.where(is_word, _keys(tokens), CUT))

    def whole(self, sentences: tf.Tensor) -> tf.Tensor:
        """The translation of each sentence that is a row of the glossary, with or without its final stop; else ""."""
        if not self._translations:
            return tf.fill(tf.shape(sentences), "")
        tokens = lex(tf.strings.regex_replace(sentences, "\n", " "), self._alphabet).tokens
        keys = tokens.join(_keys(tokens), " ")
        found, bare = self._whole.lookup(keys), self._whole.lookup(tf.strings.regex_replace(keys, f" {_STOP}$", ""))
        stop = tf.strings.regex_replace(keys, f"^.*?({_STOP}?)$", r"\1")
        return tf.where((found != "") | (bare == ""), found, bare + stop)


def hinted_words(hints: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(hints, f"^{HINT_START} |{HINT_END}.*$", "")


def _keys(tokens: Tokens) -> tf.Tensor:
    """In lower case, but for a short abbreviation: US is not us."""
    text = tf.strings.strip(tokens.text)
    in_capitals = ~tokens.any_in_line(matches(text, r".*\p{Ll}.*")) & tokens.any_in_line(matches(text, r"\pL{4,}"))
    return tf.where(matches(text, r"\p{Lu}{2,3}") & ~in_capitals, text, folded(text))


def _plural(term: str) -> str:
    if re.search("[^aeiou]y$", term):
        return f"{term[:-1]}ies"
    return f"{term}es" if re.search("(s|x|ch|sh)$", term) else f"{term}s"
