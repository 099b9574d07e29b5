"""A glossary for a pretrained model. A term becomes a hint, which the model inflects."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.text.glossary import Glossary
from mmnmt_tf.text.real_text.lexer import Lexed, lex
from mmnmt_tf.text.symbols import HINT_END, HINT_START, hint
from mmnmt_tf.text.tokens import CUT, Tokens, folded, matches

_LONGEST_TERM = 12  # tokens. A longer row matches only a whole sentence.
_STOP = "[.!?]"


class Found(NamedTuple):
    """Each field has an entry for each token."""

    term: tf.Tensor  # the place in the list of the term that starts here, or -1
    ending: tf.Tensor  # "s" if that is in the plural
    covered: tf.Tensor


class TermFinder:
    """Finds terms, and their plurals, in any case. Tags and links hold no term."""

    def __init__(self, terms: Sequence[str], alphabet: str) -> None:
        tokens = lex(tf.constant(terms, tf.string), alphabet).tokens
        self.keys = [key.decode() for key in tokens.join(_keys(tokens), " ").numpy()]
        short = {key: place for place, key in enumerate(self.keys) if key.count(" ") < _LONGEST_TERM}
        plurals = {_plural(key): f"{place}s" for key, place in short.items() if re.search("[a-z]{3}$", key)}
        self.glossary = Glossary(plurals | {key: str(place) for key, place in short.items()})

    def find(self, lexed: Lexed) -> Found:
        is_word = lexed.is_text | matches(lexed.tokens.text, r" ?[\pL\pN\pM-]+")
        found, covered = self.glossary.find(lexed.tokens, tf.where(is_word, _keys(lexed.tokens), CUT))
        number = tf.where(found == "", "-1", tf.strings.regex_replace(found, "s", ""))
        return Found(tf.strings.to_number(number, tf.int32), tf.strings.regex_replace(found, r"\d", ""), covered)


class Terms:
    def __init__(self, glossary: Mapping[str, str], alphabet: str, forms: Callable[[str], tuple[str, str]]) -> None:
        self.finder, self._translations = TermFinder(list(glossary), alphabet), list(glossary.values())
        both = list(map(forms, self._translations))
        self._hints = tf.constant(["", *(hint(singular) for singular, _ in both)])
        self._plurals = tf.constant(["", *(hint(plural, "s") for _, plural in both)])
        self._whole = Glossary(dict(zip(self.finder.keys, self._translations, strict=True))).table
        self._alphabet, self.resources = alphabet, [self.finder.glossary.table, self._whole]

    def hints(self, lexed: Lexed) -> tuple[tf.Tensor, tf.Tensor]:
        """The hint at each term's first token, and the tokens that hints cover."""
        term, ending, covered = self.finder.find(lexed)
        hints = tf.where(ending == "", tf.gather(self._hints, term + 1), tf.gather(self._plurals, term + 1))
        ready = tf.strings.strip(lexed.tokens.text)
        return tf.where(lexed.is_hint, ready, hints), covered | lexed.is_hint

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
