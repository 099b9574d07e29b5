"""`Moses` as graph ops, so that an exported model takes and gives raw text. The rules are read from sacremoses."""

import re
import sys
from collections.abc import Mapping
from functools import cache

import tensorflow as tf
import tensorflow_text
from sacremoses.util import CJKChars

from mmnmt_tf.export import re2
from mmnmt_tf.text.codecs import whole_characters
from mmnmt_tf.text.moses import AFTER_JOINING, BEFORE_JOINING, Moses, Rule
from mmnmt_tf.text.tokenizers import Lossless, Tokenizer
from mmnmt_tf.text.tokens import Tokens, matches, shifted

_TRIM = ("^ +| +$", "")


class GraphLossless:
    """`Lossless`, likewise."""

    def __init__(self, lossless: Lossless) -> None:
        self._keeps_line_breaks = lossless.keeps_line_breaks

    def tokenize(self, lines: tf.Tensor) -> tf.Tensor:
        if not self._keeps_line_breaks:
            return _cleaned(lines, Lossless.replacements)
        parts = tf.strings.split(lines, "\n")
        parts = parts.with_values(_cleaned(parts.values, Lossless.replacements))
        return tf.strings.regex_replace(tf.strings.reduce_join(parts, axis=1, separator="\n"), r"^\n+$", "")

    def detokenize(self, lines: tf.Tensor) -> tf.Tensor:
        return lines if self._keeps_line_breaks else re2.rewrite(lines, [_white_space(), _TRIM])


class GraphMoses:
    """Holds only patterns: its methods add stateless ops to whichever graph calls them."""

    def __init__(self, moses: Moses) -> None:
        self.language = moses.language
        self.lowercase = moses.lowercase
        self._moses = moses

    def tokenize(self, lines: tf.Tensor) -> tf.Tensor:
        """Raw text, string (B,) -> tokens joined by one space, string (B,). Broken UTF-8 becomes U+FFFD."""
        tokenizer = self._moses.tokenizer
        text = _cleaned(lines, self._moses.replacements)
        # tf.strings.lower stops at a NUL. Moses drops every control character later, so any other can stand in.
        text = re2.rewrite(text, [(r"\x00", "\x01")])
        if self.lowercase:
            text = tf.strings.lower(text, encoding="utf-8")
        text = re2.rewrite(text + "\n", self._normalising() + self._splitting())
        text = self._split_full_stops(text)
        closing = re2.rules([tokenizer.TRAILING_DOT_APOSTROPHE, *tokenizer.MOSES_ESCAPE_XML_REGEXES])
        return re2.rewrite(text, [*closing, _white_space(), _TRIM])

    def detokenize(self, lines: tf.Tensor) -> tf.Tensor:
        """Tokens joined by spaces, string (B,) -> text, string (B,)."""
        detokenizer = self._moses.detokenizer
        text = re2.rewrite(lines, [_white_space(), _TRIM, *BEFORE_JOINING.get(self.language, [])])
        unescaping = re2.rules([detokenizer.AGGRESSIVE_HYPHEN_SPLIT, *detokenizer.MOSES_UNESCAPE_XML_REGEXES])
        tokens = Tokens.of(re2.rewrite(" " + text + " ", unescaping))
        text = tokens.join(tf.where(self._follows_space(tokens), " ", "") + tokens.text, "")
        return re2.rewrite(text, [_TRIM, *AFTER_JOINING.get(self.language, [])])

    def _normalising(self) -> list[Rule]:
        # No-break spaces are plain ones by now, so their rules could never apply.
        return re2.rules(rule for rule in self._moses.normalizer.substitutions if "\xa0" not in rule[0])

    def _splitting(self) -> list[Rule]:
        tokenizer = self._moses.tokenizer
        apostrophes = {
            "en": tokenizer.ENGLISH_SPECIFIC_APOSTROPHE,
            "fr": tokenizer.FR_IT_SPECIFIC_APOSTROPHE,
            "it": tokenizer.FR_IT_SPECIFIC_APOSTROPHE,
        }
        steps = [
            tokenizer.DEDUPLICATE_SPACE,
            _TRIM,
            (r"[\x00-\x1f]", ""),
            _TRIM,
            tokenizer.PAD_NOT_ISALNUM,
            (r"(\.{2,})", r" \1 "),
            tokenizer.COMMA_SEPARATE_1,
            tokenizer.COMMA_SEPARATE_2,
            tokenizer.COMMA_SEPARATE_3,
            *apostrophes.get(self.language, [tokenizer.NON_SPECIFIC_APOSTROPHE]),
        ]
        return re2.rules(steps, [self._moses.word_characters, tokenizer.IsAlnum, tokenizer.IsAlpha, tokenizer.IsN])

    def _split_full_stops(self, text: tf.Tensor) -> tf.Tensor:
        """Part a word from its final full stop, unless it looks like an abbreviation."""
        tokenizer = self._moses.tokenizer
        before_numbers = set(tokenizer.NUMERIC_ONLY_PREFIXES)
        abbreviations = set(tokenizer.NONBREAKING_PREFIXES) - before_numbers
        tokens = Tokens.of(text)
        following = tokens.neighbour(tokens.text, 1, "")
        stays = (
            matches(tokens.text, rf"\.+|{re2.one_of(abbreviations)}\.")
            | (matches(tokens.text, r".*\..*\.") & matches(tokens.text, f".*[{re2.spans(tokenizer.IsAlpha)}].*"))
            | matches(following, f"[{re2.spans(tokenizer.IsLower)}].*")
            | (matches(tokens.text, rf"{re2.one_of(before_numbers)}\.") & matches(following, "[0-9].*"))
        )
        return tokens.join(tf.where(stays, tokens.text, tf.strings.regex_replace(tokens.text, r"\.$", " .")), " ")

    def _follows_space(self, tokens: Tokens) -> tf.Tensor:
        """Moses's detokeniser lets each token cling to the one on its left or right, or to neither."""
        detokenizer = self._moses.detokenizer
        previous = tokens.neighbour(tokens.text, -1, "")

        def found(source: re.Pattern[str], text: tf.Tensor = tokens.text) -> tf.Tensor:
            return matches(text, f".*(?:{re2.pattern(source, [detokenizer.IsAlpha, detokenizer.IsSc])}).*")

        left, right = found(detokenizer.IS_PUNCT), found(detokenizer.IS_CURRENCY_SYMBOL)
        possessive = tf.zeros_like(left)
        if self.language == "en":
            left |= found(detokenizer.IS_ENGLISH_CONTRACTION)
            possessive = (tokens.text == "'") & matches(previous, ".*s")
        if self.language in ("fr", "it", "ga"):
            before_letter = found(detokenizer.STARTS_WITH_ALPHA, tokens.neighbour(tokens.text, 1, ""))
            right |= found(detokenizer.IS_FRENCH_CONRTACTION) & before_letter
        if self.language != "ko":
            cjk = "[" + "".join(re2.span(first, last) for first, last in CJKChars.ranges) + "]"
            is_cjk = matches(tokens.text, cjk + ".*")
            left |= is_cjk & matches(previous, ".*" + cjk)
            right &= ~is_cjk
        is_quote = found(detokenizer.IS_OPEN_QUOTE)
        opens = _opening_quotes(tokens, is_quote, possessive)
        spaced = ~(left | (is_quote & ~opens) | tokens.neighbour(right | opens, -1, False))
        return spaced | matches(tokens.text, r"[?!:;\\%]") if self.language == "fr" else spaced


def in_graph(tokenizer: Tokenizer) -> GraphMoses | GraphLossless:
    if isinstance(tokenizer, Moses):
        return GraphMoses(tokenizer)
    assert isinstance(tokenizer, Lossless)
    return GraphLossless(tokenizer)


def _cleaned(lines: tf.Tensor, replacements: Mapping[str, str]) -> tf.Tensor:
    text = tensorflow_text.normalize_utf8(whole_characters(lines), "NFC")
    by_result = {new: "".join(old for old in replacements if replacements[old] == new) for new in replacements.values()}
    return re2.rewrite(text, [*((f"[{re2.spans(old)}]", new) for new, old in by_result.items()), _white_space(), _TRIM])


def _opening_quotes(tokens: Tokens, is_quote: tf.Tensor, possessive: tf.Tensor) -> tf.Tensor:
    """In each line, quotes of one kind open and close in turn. A possessive never opens, and the next quote does."""
    places = tf.where(is_quote)[:, 0]
    kinds = tf.strings.regex_replace(tf.gather(tokens.text, places), "^[„“]+$", '"')
    groups = tf.unique(tf.strings.as_string(tf.gather(tokens.line, places)) + kinds, tf.int64).idx
    order = tf.argsort(groups * tf.size(is_quote, tf.int64) + places)
    places, groups = tf.gather(places, order), tf.gather(groups, order)
    possessive = tf.gather(possessive, places)
    restarts = (groups != shifted(groups, -1, -1)) | shifted(possessive, -1, False)
    first = tf.gather(tf.where(restarts)[:, 0], tf.cumsum(tf.cast(restarts, tf.int32)) - 1)
    opens = ((tf.range(tf.size(places, tf.int64)) - first) % 2 == 0) & ~possessive
    return tf.tensor_scatter_nd_update(tf.zeros_like(is_quote), places[:, None], opens)


@cache
def _white_space() -> Rule:
    """Makes one space of any run that `str.split` splits at."""
    return f"[{re2.spans(''.join(filter(str.isspace, map(chr, range(sys.maxunicode + 1)))))}]+", " "
