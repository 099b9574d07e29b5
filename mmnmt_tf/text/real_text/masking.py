"""Turns raw sentences into what a pretrained model reads, and what it writes back into text."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import tensorflow as tf

from mmnmt_tf.text import restoring
from mmnmt_tf.text.real_text import checks, typography
from mmnmt_tf.text.real_text.languages import Languages
from mmnmt_tf.text.real_text.lexer import Lexed, lex
from mmnmt_tf.text.real_text.nouns import hint_forms
from mmnmt_tf.text.real_text.terms import Terms, hinted_words
from mmnmt_tf.text.symbols import COPIED, HINT_START, OPENING_TAGS, PLACEHOLDERS
from mmnmt_tf.text.tokens import CUT, Tokens, join_groups, matches, space_before

_SYMBOL = f"[{''.join(COPIED)}]"


class Masked(NamedTuple):
    lines: tf.Tensor  # (sentences,), with symbols and hints
    originals: tf.Tensor  # (sentences, symbols): what each of `COPIED` stands for; "" if it is unused
    copies: tf.Tensor  # (sentences,): the translation of a sentence that needs no model; else ""
    in_capitals: tf.Tensor  # (sentences,)
    required: Tokens  # what each translation must hold

    @property
    def translations(self) -> tf.Tensor:
        """What each symbol is to become."""
        return self.originals


class RealText:
    """`alphabet` is what the model can spell, `languages` is from `learn_languages`, and `target` is such as "de"."""

    def __init__(
        self,
        alphabet: str,
        languages: dict[str, int],
        target: str,
        glossary: Mapping[str, str] | None = None,
        hint_articles: bool = True,
    ) -> None:
        self.alphabet, self.languages, self.target = alphabet, Languages(languages), target
        self.hint_forms = partial(hint_forms, language=target, with_articles=hint_articles)
        self.terms = Terms(glossary or {}, alphabet, self.hint_forms)
        self.resources = [self.languages.table, *self.terms.resources]

    def mask(self, sentences: tf.Tensor) -> Masked:
        lexed = lex(sentences, self.alphabet)
        tokens = lexed.tokens
        hints, in_term = self.terms.hints(lexed)
        lexed = lexed._replace(is_literal=lexed.is_literal & ~in_term)
        is_text, (text, in_capitals) = lexed.is_text, _without_capitals(lexed)
        text = tf.strings.regex_replace(tf.strings.regex_replace(text, "…", "..."), "‚", "'")

        # A tag clings to the word before it, so that all words keep their usual pieces.
        symbol, is_tag = _symbols(lexed)
        space = space_before(tokens.text)
        shown = tf.where(lexed.continues, "", tf.where(is_tag, "", space) + tf.gather(COPIED, symbol))
        shown = tf.where(is_text, tf.where(in_term, hints, text), shown)
        shown += tf.where(is_tag & ~lexed.continues & ((space != "") | tokens.is_first()), " ", "")
        lines = tf.strings.strip(tf.strings.regex_replace(tokens.join(shown, ""), f" +( |{HINT_START})", r"\1"))

        places = tf.where(is_text, 0, tf.cast(tokens.line, tf.int32) * len(COPIED) + symbol)
        originals = join_groups(tf.where(is_text, "", tokens.text), places, tokens.line_count * len(COPIED))
        originals = tf.reshape(tf.strings.strip(originals), [-1, len(COPIED)])

        has_word = tokens.count_in_line(is_text & matches(tokens.text, r".*\pL.*")) > 0
        copies = tf.where(has_word & ~self.languages.in_target_language(tokens), "", sentences)
        whole = self.terms.whole(sentences)
        required = _required(tokens, hints, is_text & ~in_term)
        return Masked(lines, originals, tf.where(whole != "", whole, copies), in_capitals, required)

    def mask_pairs(self, sources: Sequence[str], targets: Sequence[str]) -> tuple[list[str], list[str]]:
        """For training and scoring: a target gets its source's symbol for each literal and tag that it repeats."""
        masked = self.mask(tf.constant([" ".join(line.split()) for line in sources], tf.string))
        new_targets = []
        for target, originals in zip(targets, masked.originals.numpy(), strict=True):
            target = " ".join(target.split())
            for symbol, original in zip(COPIED, map(bytes.decode, originals), strict=True):
                before, found, after = target.partition(original) if original else (target, "", "")
                if found and symbol not in PLACEHOLDERS and before[-1:] in ("", " "):
                    before, after = before.rstrip(), f" {after.lstrip()}"
                target = before + (symbol if found else "") + after
            new_targets.append(target)
        return [line.decode() for line in masked.lines.numpy()], new_targets

    def faults(self, pieces: tf.Tensor, masked: Masked) -> tf.Tensor:
        """What to take off the score of each hypothesis (sentences, n, time)."""
        lines = tf.strings.reduce_join(pieces, axis=2)
        broken_tags = tf.cast(~checks.tags_are_whole(lines, masked.lines), tf.float32)
        lost_negation = tf.cast(checks.loses_negation(lines, masked.lines, self.target), tf.float32)
        others = checks.count_missing(lines, masked.required) + broken_tags + lost_negation
        return restoring.faults(pieces, masked.originals) + restoring.PENALTY * others

    def restore(self, pieces: tf.Tensor, masked: Masked) -> tf.Tensor:
        """The lines (sentences, n) that the pieces (sentences, n, time) spell. No literal or tag is ever lost."""
        symbols = tf.where(masked.originals != "", COPIED, "")
        once = restoring.with_literals(pieces, symbols)
        lines = tf.strings.regex_replace(tf.strings.reduce_join(once, axis=2), "▁+", " ")
        lines = typography.respelt(lines, self.target)
        lines = tf.where(masked.in_capitals[:, None], tf.strings.upper(lines, encoding="utf-8"), lines)
        lines = restoring.with_missing(lines, pieces, symbols[:, : len(PLACEHOLDERS)])
        lines = tf.where(checks.tags_are_whole(lines, masked.lines), lines, _in_all_tags(lines, masked.lines))
        lines = tf.strings.strip(tf.strings.regex_replace(lines, f" ?({checks.OPENING}+) ", r" \1"))
        originals = typography.marked_for_elision(masked.originals, self.target)
        return typography.elided(_with_originals(typography.spaced(lines, self.target), originals), self.target)


def _without_capitals(lexed: Lexed) -> tuple[tf.Tensor, tf.Tensor]:
    """The tokens' text, and which sentences were in capitals. The model reads those in ordinary case."""
    tokens, is_text = lexed.tokens, lexed.is_text & ~lexed.is_hint
    is_word = is_text & matches(tokens.text, r".*\pL.*")
    has_small = tokens.count_in_line(is_text & matches(tokens.text, r".*\p{Ll}.*")) > 0
    # One short word is more likely an abbreviation.
    enough = (tokens.count_in_line(is_word) > 1) | (tokens.count_in_line(matches(tokens.text, r" ?\pL{4,}")) > 0)
    in_capitals = enough & ~has_small
    small = tf.strings.lower(tokens.text, encoding="utf-8")
    initial = tf.strings.regex_replace(tokens.text, "^( ?.).*", r"\1") + tf.strings.regex_replace(
        small, "^ ?.(.*)", r"\1"
    )
    ordinary = tf.where(tokens.running_count(is_word) == 1, tf.where(is_word, initial, small), small)
    return tf.where(tf.gather(in_capitals, tokens.line), ordinary, tokens.text), in_capitals


def _symbols(lexed: Lexed) -> tuple[tf.Tensor, tf.Tensor]:
    """Each token's place in `COPIED`, and whether that is a tag's. Tags too many for their symbols are literals."""
    tokens, starts, most = lexed.tokens, ~lexed.continues, len(OPENING_TAGS)
    opened, closed = (tokens.running_count(each & starts) for each in (lexed.opens, lexed.closes))
    opens, closes = lexed.opens & (opened <= most), lexed.closes & (closed <= most)
    literals = tokens.running_count(~lexed.is_text & ~opens & ~closes & starts)
    tag = len(PLACEHOLDERS) + tf.where(opens, opened, most + closed)
    return tf.where(opens | closes, tag, tf.clip_by_value(literals, 1, len(PLACEHOLDERS))) - 1, opens | closes


def _required(tokens: Tokens, hints: tf.Tensor, is_text: tf.Tensor) -> Tokens:
    """The stem of each hint, and the digits of each number. A single digit may well be spelt out."""
    digits = tf.strings.regex_replace(tf.strings.regex_replace(tokens.text, r"\D+", " "), r"\b\d\b", "")
    wanted = tf.where(hints != "", checks.stems(hinted_words(hints)), tf.where(is_text, digits, ""))
    return Tokens.of(tokens.join(wanted, " "))


def _in_all_tags(lines: tf.Tensor, sources: tf.Tensor) -> tf.Tensor:
    """If the model has muddled the tags, the first encloses the sentence, and the others follow in their order."""
    tags = checks.only_tags(sources)[:, None]
    first = tf.strings.regex_replace(tags, f"^({checks.OPENING}?).*", r"\1")
    bare = tf.strings.strip(tf.strings.regex_replace(lines, f"{checks.OPENING}|{checks.CLOSING}", ""))
    return first + bare + tf.strings.regex_replace(tags, f"^{checks.OPENING}", "")


def _with_originals(lines: tf.Tensor, originals: tf.Tensor) -> tf.Tensor:
    parts = Tokens.of(tf.strings.regex_replace(tf.reshape(lines, [-1]), _SYMBOL, rf"{CUT}\0{CUT}"), CUT)
    which = parts.text[:, None] == tf.constant(COPIED)  # (parts, symbols)
    own = tf.gather(originals, tf.cast(parts.line, tf.int32) // tf.shape(lines)[1])
    text = tf.where(tf.reduce_any(which, axis=1), tf.strings.reduce_join(tf.where(which, own, ""), axis=1), parts.text)
    return tf.reshape(parts.join(text, ""), tf.shape(lines))
