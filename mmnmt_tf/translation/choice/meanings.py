"""Finds the ambiguous words whose translation disagrees with the photo, and writes a hint for each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from mmnmt_tf.pretrained.meaning_tables import Meanings
from mmnmt_tf.text.real_text import checks
from mmnmt_tf.text.real_text.lexer import Lexed, lex, written_hints
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.text.real_text.terms import TermFinder
from mmnmt_tf.text.tokens import Tokens, folded, join_groups, matches, space_before
from mmnmt_tf.translation.choice.similarity import Similarity
from mmnmt_tf.translation.sentence_search import Inputs

# What stands before a word that is surely a noun. After anything else it may be a verb, as in `a girl stands`.
_BEFORE_A_NOUN = (
    "|,|an?|the|this|these|those|my|your|his|her|its|our|their|some|many|two|three|four|five|six|\\d+"
    "|big|large|small|little|old|new|black|white|red|green|blue|yellow|brown|gr[ae]y"
)
# Words that say nothing about a scene.
_EMPTY_WORDS = (
    "the|this|that|these|those|there|here|and|are|was|were|its|his|her|their|our|your|with|for|from|into|onto"
    "|photo|photograph|picture|image|view|look|see"
)
_MOST_WORDS = 2  # that raise the threshold `shown`


class Thresholds(NamedTuple):
    """In SigLIP's log-odds. `tools/tune_choice.py` chooses them on validation data."""

    shown: float = -12.0  # below this, the photo shows none of a word's meanings
    lead: float = 2.0  # by which a meaning must beat the one that the translation has
    lead_over_unlisted: float = 1.0  # by which it must beat all others, if the translation has none of them
    # Added to `shown` for each other word of the sentence, which may settle the meaning, or be what the photo is of.
    per_word: float = 3.0
    # Each such word but the first adds this to a divisor of the lead, since the model then knows more.
    doubt: float = 4.0


class Evidence(NamedTuple):
    """Each field has a row for each ambiguous word of a batch."""

    token: tf.Tensor  # its place among the batch's tokens
    sentence: tf.Tensor
    word: tf.Tensor  # its place in the table
    log_odds: tf.Tensor  # (words, meanings), -inf beyond the word's last meaning
    written: tf.Tensor  # the meaning that the translation has, or -1
    meanings: tf.Tensor  # (words, meanings): their places in the chooser's tables


class Proposal(NamedTuple):
    """Each field has an entry for each sentence."""

    text: tf.Tensor  # with the hints
    lead: tf.Tensor  # how far the photo's evidence for them is above its thresholds; 0 if there is no hint
    notes: tf.Tensor  # a line for each hint: the word, and each meaning with its probability


class MeaningChooser:
    thresholds = Thresholds()

    def __init__(self, table: Meanings, vectors: Mapping[str, np.ndarray], text: RealText) -> None:
        self.text, self._words, self._finder = text, tf.constant(list(table)), TermFinder(list(table), text.alphabet)
        meanings = [each for found in table.values() for each in found]
        counts = [len(found) for found in table.values()]
        # (words, most meanings): each meaning's place in the tables below, or -1
        self._meanings = tf.RaggedTensor.from_row_lengths(tf.range(len(meanings)), counts).to_tensor(-1)
        self._similarity = Similarity([each.description for each in meanings], vectors)
        translations = _padded([each.translations for each in meanings])
        self._usual, self._stems = translations[:, 0], checks.stems(translations)
        hints = [text.hint_forms("".join(each.translations[:1])) for each in meanings]
        self._hints, self._plurals = tf.constant(hints), tf.constant([_distinct_plural(*each) for each in hints])
        self._is_noun = tf.constant([each.is_noun for each in meanings])
        self._cues = _hashed_stems(_padded([each.cues for each in meanings]))
        self.resources = [self._finder.glossary.table, self._similarity.vectors]

    def propose(self, inputs: Inputs, translations: tf.Tensor) -> Proposal:
        """`translations` (sentences,) were made without the photo."""
        lexed = lex(inputs.lines, self.text.alphabet)
        tokens, (term, ending, covered) = lexed.tokens, self._finder.find(lexed)
        evidence = self._evidence(tokens, term, translations, inputs.features)
        ending = tf.gather(ending, evidence.token)
        evidence = self._without_false_plurals(evidence, ending == "", translations)
        best, ranked = tf.math.top_k(evidence.log_odds, 2)
        usual, lead = tf.gather(self._usual, evidence.meanings), self.lead(evidence, best)
        chosen = tf.gather(usual, ranked[:, 0], batch_dims=1)
        others = _other_words(tokens, evidence)
        is_shown = tf.gather(inputs.has_photo, evidence.sentence) & (best[:, 0] >= self._least(others))
        lead /= 1 + self.thresholds.doubt * tf.maximum(others - 1, 0)
        in_glossary = tf.gather(self.text.terms.finder.find(lexed).covered, evidence.token)
        is_open = ~in_glossary & ~self.settled_by_words(lexed, term, evidence)
        is_hinted = is_open & is_shown & (lead > 0) & (ranked[:, 0] != evidence.written) & (chosen != "")

        forms = tf.gather(self._hints, tf.gather(evidence.meanings, ranked[:, 0], batch_dims=1))
        adjectives = tf.where(is_hinted, self.adjectives(ranked[:, 0]), "")
        hints = written_hints(tf.where(ending == "", forms[:, 0], forms[:, 1]), ending)
        hints = tf.where(is_hinted & (adjectives == ""), hints, "")
        # Each token of a term gets the term's hint, which then stands in place of the first.
        hint_of_token = tf.gather(tf.concat([[""], hints], axis=0), tf.cumsum(tf.cast(term >= 0, tf.int32)))
        in_place = tf.where(term >= 0, space_before(tokens.text) + hint_of_token, "")
        written = tf.where(covered & (hint_of_token != ""), in_place, lexed.as_written())
        adjective = tf.gather(tf.concat([[""], adjectives], axis=0), tf.cumsum(tf.cast(term >= 0, tf.int32)))
        described = space_before(tokens.text) + adjective + " " + tf.strings.strip(written)
        text = tokens.join(tf.where((term >= 0) & (adjective != ""), described, written), "")
        notes = tf.where(is_hinted, self._notes(evidence, usual), "")
        leads = tf.math.unsorted_segment_sum(tf.where(is_hinted, lead, 0.0), evidence.sentence, tokens.line_count)
        return Proposal(text, leads, join_groups(notes, evidence.sentence, tokens.line_count))

    def settled(self, inputs: Inputs, translations: tf.Tensor) -> tf.Tensor:
        """Notes, as a proposal's, on each word that the translation gives the meaning which the photo clearly shows."""
        lexed = lex(inputs.lines, self.text.alphabet)
        evidence = self._evidence(lexed.tokens, self._finder.find(lexed).term, translations, inputs.features)
        best, ranked = tf.math.top_k(evidence.log_odds, 2)
        is_shown = best[:, 0] >= self._least(_other_words(lexed.tokens, evidence))
        is_clear = is_shown & (best[:, 0] - best[:, 1] >= self.thresholds.lead)
        agrees = tf.gather(inputs.has_photo, evidence.sentence) & is_clear & (ranked[:, 0] == evidence.written)
        notes = tf.where(agrees, self._notes(evidence, tf.gather(self._usual, evidence.meanings)), "")
        return join_groups(notes, evidence.sentence, lexed.tokens.line_count)

    def _least(self, other_words: tf.Tensor) -> tf.Tensor:
        """The log-odds from which the photo counts as showing a meaning."""
        return self.thresholds.shown + self.thresholds.per_word * tf.minimum(other_words, _MOST_WORDS)

    def adjectives(self, meanings: tf.Tensor) -> tf.Tensor:
        """For each chosen meaning, an English word that goes before the noun in place of a hint, or ""."""
        return tf.fill(tf.shape(meanings), "")

    def settled_by_words(self, lexed: Lexed, term: tf.Tensor, evidence: Evidence) -> tf.Tensor:
        tokens, keys = lexed.tokens, folded(tf.strings.strip(lexed.tokens.text))
        return self._has_rival_cue(tokens, keys, evidence) | ~self._is_noun_for_noun(tokens, keys, evidence)

    def _is_noun_for_noun(self, tokens: Tokens, keys: tf.Tensor, evidence: Evidence) -> tf.Tensor:
        """A photo may show a music stand, but only the sentence can say whether `stand` is a noun."""
        is_noun = tf.gather(self._is_noun, evidence.meanings)
        pictured = tf.gather(is_noun, tf.argmax(evidence.log_odds, axis=1), batch_dims=1)
        written = tf.gather(is_noun, tf.maximum(evidence.written, 0), batch_dims=1)
        after_article = matches(tf.gather(tokens.previous(keys, ""), evidence.token), _BEFORE_A_NOUN)
        return pictured & tf.where(evidence.written >= 0, written, after_article)

    def _has_rival_cue(self, tokens: Tokens, keys: tf.Tensor, evidence: Evidence) -> tf.Tensor:
        """A cue for another meaning than the photo's wins, unless the photo's has one too."""
        by_sentence = tf.RaggedTensor.from_value_rowids(keys, tokens.line, tf.cast(tokens.line_count, tf.int64))
        others = _hashed_stems(tf.gather(by_sentence.to_tensor(" "), evidence.sentence))  # (words, tokens)
        others = tf.where(
            others == _hashed_stems(tf.gather(keys, evidence.token))[:, None], -tf.ones_like(others), others
        )
        is_cue = tf.gather(self._cues, evidence.meanings)[..., None] == others[:, None, None]
        cued = tf.reduce_any(is_cue, axis=[2, 3]) & tf.math.is_finite(evidence.log_odds)  # (words, meanings)
        return tf.reduce_any(cued, axis=1) & ~tf.gather(cued, tf.argmax(evidence.log_odds, axis=1), batch_dims=1)

    def lead(self, evidence: Evidence, best: tf.Tensor) -> tf.Tensor:
        """How far the best meaning is above its threshold. `best` (words, 2) holds the two highest log-odds."""
        of_written = tf.gather(evidence.log_odds, tf.maximum(evidence.written, 0), batch_dims=1)
        over_written = best[:, 0] - of_written - self.thresholds.lead
        return tf.where(
            evidence.written >= 0, over_written, best[:, 0] - best[:, 1] - self.thresholds.lead_over_unlisted
        )

    def _evidence(self, tokens: Tokens, term: tf.Tensor, translations: tf.Tensor, features: tf.Tensor) -> Evidence:
        token = tf.where(term >= 0)[:, 0]
        word, sentence = tf.gather(term, token), tf.gather(tokens.line, token)
        exists, meanings = tf.gather(self._meanings, word) >= 0, tf.maximum(tf.gather(self._meanings, word), 0)
        log_odds = tf.where(exists, self._similarity.log_odds(tf.gather(features, sentence), meanings), -np.inf)
        stems = tf.where(exists[..., None], tf.gather(self._stems, meanings), "")
        return Evidence(
            token, sentence, word, log_odds, _written(tf.gather(translations, sentence), stems, log_odds), meanings
        )

    def _without_false_plurals(self, evidence: Evidence, is_singular: tf.Tensor, translations: tf.Tensor) -> Evidence:
        """T5 may know only a word's plural, and write `ein Fledermäuse`. That is no meaning, and a hint mends it."""
        written = tf.gather(evidence.meanings, tf.maximum(evidence.written, 0), batch_dims=1)
        plural = tf.gather(self._plurals, written)
        is_false = (
            is_singular & (plural != "") & checks.holds_exactly(tf.gather(translations, evidence.sentence), plural)
        )
        return evidence._replace(written=tf.where(is_false, -1, evidence.written))

    def _notes(self, evidence: Evidence, usual: tf.Tensor) -> tf.Tensor:
        shares = tf.strings.as_string(tf.cast(tf.round(100 * tf.nn.softmax(evidence.log_odds)), tf.int32))
        each = tf.where(tf.math.is_finite(evidence.log_odds) & (usual != ""), usual + " " + shares + "%, ", "")
        each = tf.gather(each, tf.argsort(evidence.log_odds, direction="DESCENDING"), batch_dims=1)
        listing = tf.strings.regex_replace(tf.strings.reduce_join(each, axis=1), ", $", "\n")
        return tf.gather(self._words, evidence.word) + ": " + listing


def _distinct_plural(singular: str, plural: str) -> str:
    """The noun's plural if it changes the stem, or else "". One that only adds an ending may be another case."""
    singular, plural = (form.rpartition(" ")[2] for form in (singular, plural))
    return "" if plural.startswith(singular) else plural


def _other_words(tokens: Tokens, evidence: Evidence) -> tf.Tensor:
    """How many words that say something stand in each ambiguous word's sentence."""
    keys = folded(tf.strings.strip(tokens.text))
    counts = tokens.count_in_line(matches(keys, r"\pL{3,}") & ~matches(keys, _EMPTY_WORDS))
    return tf.cast(tf.maximum(tf.gather(counts, evidence.sentence) - 1, 0), tf.float32)


def _written(translations: tf.Tensor, stems: tf.Tensor, log_odds: tf.Tensor) -> tf.Tensor:
    """The meaning whose stem (words, meanings, synonyms) each translation holds. The longest wins: Spielerin."""
    places = tf.where(stems != "")
    wanted = tf.gather_nd(stems, places)
    sizes = tf.where(checks.holds(tf.gather(translations, places[:, 0]), wanted), tf.strings.length(wanted), 0)
    longest = tf.reduce_max(tf.scatter_nd(places, sizes, tf.shape(stems, tf.int64)), axis=2)
    # Of the meanings that share that word, the photo's likeliest.
    is_longest = longest == tf.reduce_max(longest, axis=1, keepdims=True)
    meaning = tf.argmax(tf.where(is_longest, log_odds, -np.inf), axis=1, output_type=tf.int32)
    return tf.where(tf.reduce_max(longest, axis=1) > 0, meaning, -1)


def _hashed_stems(words: tf.Tensor) -> tf.Tensor:
    """Equal for the forms of an English word, such as swim, swims and swimming."""
    stems = tf.strings.regex_replace(words, r"^(.{3,}?)(?:ing|ed|ies|es|e|s|y)$", r"\1")
    undoubled = tf.strings.regex_replace(stems, "(?:(b)b|(d)d|(g)g|(m)m|(n)n|(p)p|(s)s|(t)t)$", r"\1\2\3\4\5\6\7\8")
    return tf.strings.to_hash_bucket_fast(undoubled, 2**62)


def _padded(rows: Sequence[Sequence[str]]) -> tf.Tensor:
    width = max(1, *map(len, rows))
    return tf.constant([[*row, *[""] * (width - len(row))] for row in rows])
