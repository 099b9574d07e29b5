"""Translates without the photo, and again with hints where the photo shows another meaning than that has."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import tensorflow as tf

from mmnmt_tf.pretrained import gap_tables, meaning_tables
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.translation.batches import stacked
from mmnmt_tf.translation.choice.gaps import Gaps, plain_similarity
from mmnmt_tf.translation.choice.meanings import MeaningChooser, Proposal
from mmnmt_tf.translation.choice.people import GenderChooser
from mmnmt_tf.translation.search import take_rows
from mmnmt_tf.translation.sentence_search import Found, Inputs, SentenceSearch

MODEL_WEIGHT = 0.1  # of the log-probability that a translation loses by its hints, against the photo's lead


class Steering:
    """`own_meanings` are a glossary's. They replace the table's for their words."""

    def __init__(self, search: SentenceSearch, own_meanings: meaning_tables.Meanings) -> None:
        assert isinstance(search.masker, RealText)
        self._search, self._masker, self._own_meanings = search, search.masker, own_meanings
        self._vectors = meaning_tables.stored_vectors()
        head = gap_tables.trained_head() if search.config.decode.gap_head else plain_similarity(self._vectors)
        self._gaps = Gaps(search.vocabularies.gap_contexts, head)

    @cached_property
    def choosers(self) -> list[MeaningChooser]:
        """One caption without a photo need not wait for their tables."""
        language, vectors = self._masker.target, self._vectors
        with tf.init_scope():
            words = meaning_tables.ambiguous_words(language) | self._own_meanings
            choosers = [MeaningChooser(words, vectors, self._masker)]
            if self._search.config.decode.gender:
                choosers.append(GenderChooser(meaning_tables.people(language), vectors, self._masker))
        return choosers

    @property
    def resources(self) -> list[object]:
        return [*self._gaps.resources, *(each for chooser in self.choosers for each in chooser.resources)]

    def __call__(self, inputs: Inputs, **options: Any) -> tuple[Found, tf.Tensor]:
        """With each sentence's notes on what the photo decided. `options` are those of `SentenceSearch`."""
        inputs = inputs._replace(lines=self._gaps.filled(*inputs))

        def search(some: Inputs) -> Found:
            return self._search(some, **options)

        if not tf.executing_eagerly():  # both searches share one trace
            search = tf.function(search, autograph=False, reduce_retracing=True)
        plain = search(inputs)
        if tf.executing_eagerly() and not tf.reduce_any(inputs.has_photo):
            return plain, tf.fill(tf.shape(inputs.lines), "")
        proposal = self.propose(inputs, plain.lines[:, 0])
        rows = tf.where((proposal.lead > 0) & (plain.read != ""))[:, 0]
        return tf.cond(
            tf.size(rows) > 0,
            lambda: self._with_hints(search, inputs, plain, proposal, rows),
            lambda: (plain, tf.fill(tf.shape(inputs.lines), "")),
        )

    def propose(self, inputs: Inputs, translations: tf.Tensor) -> Proposal:
        found = self.choosers[0].propose(inputs, translations)
        for chooser in self.choosers[1:]:
            text, lead, notes = chooser.propose(inputs._replace(lines=found.text), translations)
            found = Proposal(text, found.lead + lead, found.notes + notes)
        return found

    def _with_hints(
        self, search: Callable[[Inputs], Found], inputs: Inputs, plain: Found, proposal: Proposal, rows: tf.Tensor
    ) -> tuple[Found, tf.Tensor]:
        some = take_rows(inputs._replace(lines=proposal.text), rows)
        hinted = search(some)
        loss = self.loss(some, take_rows(plain, rows), hinted)
        accepted = tf.gather(proposal.lead, rows) > MODEL_WEIGHT * loss

        count = tf.size(inputs.lines, tf.int64)
        taken = tf.where(accepted, count + tf.range(tf.size(rows, tf.int64)), rows)
        taken = tf.tensor_scatter_nd_update(tf.range(count), rows[:, None], taken)
        return take_rows(tf.nest.map_structure(stacked, plain, hinted), taken), tf.where(
            taken < count, "", proposal.notes
        )

    def loss(self, inputs: Inputs, plain: Found, hinted: Found) -> tf.Tensor:
        """How much less likely the model finds the hinted translation of the plain sentence. Its words may overrule."""
        ids = stacked(plain.ids[:, 0], hinted.ids[:, 0])
        lengths = tf.argmax(ids == self._search.vocabularies.target.end_id, axis=1, output_type=tf.int32)
        twice = tf.nest.map_structure(lambda part: tf.concat([part, part], 0), inputs._replace(lines=plain.read))
        before, after = tf.split(self._search.log_probability(twice, ids, lengths), 2)
        return before - after
