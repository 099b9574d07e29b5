"""Lets the photo decide a person's gender where the caption leaves it open."""

import tensorflow as tf

from mmnmt_tf.text.real_text.lexer import Lexed
from mmnmt_tf.text.tokens import folded, matches
from mmnmt_tf.translation.choice.meanings import Evidence, MeaningChooser, Thresholds

_GENDERED = (
    "s?he|him|his|hers?|himself|herself|(?:wo)?m[ae]n|(?:fe)?males?|boys?|girls?|lad(?:y|ies)|guys?|mrs?|ms|miss|sir"
    "|(?:grand)?(?:mother|father|son|daughter)s?|mom|dad|wife|husband|brothers?|sisters?|bearded|pregnant"
)
_WOMAN = 1  # the place among a word's meanings
_NO_NAME = "this|that|there|here|it|who|what"


class GenderChooser(MeaningChooser):
    """Its words' meanings are a man, a woman and a mixed group."""

    thresholds = Thresholds(shown=-12.0, lead=1.5, per_word=0.0, doubt=0.0)

    def adjectives(self, meanings: tf.Tensor) -> tf.Tensor:
        """After `female`, the article and the adjectives agree. A hint would leave them masculine."""
        return tf.where(meanings == _WOMAN, "female", "")

    def settled_by_words(self, lexed: Lexed, term: tf.Tensor, evidence: Evidence) -> tf.Tensor:
        """By a pronoun, a noun or a name."""
        tokens, keys = lexed.tokens, folded(tf.strings.strip(lexed.tokens.text))
        capital = matches(tokens.text, r" ?\p{Lu}\p{Ll}+") & (term < 0)
        is_subject = matches(tokens.following(keys, ""), ",|is|the") & ~matches(keys, _NO_NAME)
        is_name = capital & (~tokens.is_first() | is_subject | ~self.text.languages.is_source_word(keys))
        return tf.gather(tokens.count_in_line(is_name | matches(keys, _GENDERED)) > 0, evidence.sentence)

    def lead(self, evidence: Evidence, best: tf.Tensor) -> tf.Tensor:
        """Over a mixed group too. A translation with neither form may mean no person, as a CD player's does."""
        return tf.where(evidence.written >= 0, best[:, 0] - best[:, 1] - self.thresholds.lead, 0.0)
