"""Translates single sentences inside the graph: takes their literals out, searches, and puts the literals back."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.runs.loading import LoadedRun
from mmnmt_tf.text import restoring
from mmnmt_tf.text.codecs import lookup_table, whole_characters
from mmnmt_tf.translation.network import network_of


class Inputs(NamedTuple):
    lines: tf.Tensor  # (batch,)
    features: tf.Tensor  # as in `Source`
    has_photo: tf.Tensor


class Found(NamedTuple):
    """Each field has a row for each sentence."""

    text: tf.Tensor  # as it was given
    read: tf.Tensor  # as the model read it, with placeholders; "" if it needed no model
    read_pieces: tf.Tensor  # (sentences, source pieces), with the literals and the end mark, padded with ""
    ids: tf.Tensor  # (sentences, n, time)
    pieces: tf.Tensor  # (sentences, n, time), with the literals, padded with ""
    lines: tf.Tensor  # (sentences, n)
    scores: tf.Tensor  # (sentences, n); -inf where there are fewer than n translations


class SentenceSearch:
    def __init__(self, runs: Sequence[LoadedRun], glossary: Mapping[str, str] | None = None) -> None:
        self.models, self.config, self.vocabularies = [run.model for run in runs], runs[0].config, runs[0].vocabularies
        self.network = network_of(self.models, self.config)
        self.resources = [*self.vocabularies.source.resources, *self.vocabularies.target.resources]
        self._dictionary = None
        if dictionary := self.vocabularies.dictionary:
            self._dictionary = lookup_table(list(dictionary), list(dictionary.values()), "")
            self.resources.append(self._dictionary)
        self.masker = self.vocabularies.masker(
            self.config.data.target_language, glossary, self.config.text.hint_articles
        )
        self.resources += self.masker.resources if self.masker else []

    def source(self, inputs: Inputs) -> Source:
        ids, lengths = self.vocabularies.source.padded_ids(self.vocabularies.as_read(inputs.lines))
        if prefix := self.vocabularies.prefix:
            ids, lengths = tf.concat([tf.tile([prefix], [tf.size(lengths), 1]), ids], axis=1), lengths + len(prefix)
        return Source(ids, lengths, inputs.features, inputs.has_photo)

    def __call__(self, inputs: Inputs, beam: Any, n_best: Any, with_pieces: bool = False) -> Found:
        """Only an alignment needs the pieces, which are left empty otherwise."""
        text = inputs.lines
        masked: Any = self.masker.mask(text) if self.masker else None
        if masked:
            inputs = inputs._replace(lines=tf.where(masked.copies == "", masked.lines, ""))
        source, decode = self.source(inputs), self.config.decode
        words = source.lengths - 1 - len(self.vocabularies.prefix)
        limits = tf.where(words > 0, 2 * words + 10, 0)
        prune = tf.where(n_best > 1, math.inf, decode.prune or math.inf)
        ids, lengths, scores = self.network.search(source, limits, beam, prune, self._shortlists(source.ids))
        labels = self.vocabularies.target.label_table()
        if self.masker:
            scores -= self.masker.faults(tf.gather(labels, ids), masked)
        scores = tf.where(tf.equal(words, 0)[:, None] & tf.math.is_finite(scores), 0.0, scores)
        scores, best = tf.math.top_k(scores, n_best)
        ids, lengths = (tf.gather(part, best, batch_dims=1) for part in (ids, lengths))
        ids = ids[..., : tf.reduce_max(lengths) + 1]  # (sentences, n, time)
        pieces = tf.gather(labels, ids)
        if decode.unknown != "keep":
            is_unknown = tf.equal(ids, self.vocabularies.target.unknown_id)
            pieces = tf.where(is_unknown, self._attended_words(inputs, source, ids), pieces)
        pieces = tf.where(tf.sequence_mask(lengths, tf.shape(ids)[2]), pieces, "")
        lines = self._written(pieces, lengths, masked)
        if not with_pieces:
            return Found(text, inputs.lines, lines[:, :0], ids, pieces[..., :0], lines, scores)
        read = self._source_pieces(inputs.lines)
        if masked:
            read = restoring.with_literals(read[:, None], masked.originals)[:, 0]
            pieces = restoring.with_literals(pieces, masked.translations)
        return Found(text, inputs.lines, whole_characters(read), ids, whole_characters(pieces), lines, scores)

    def log_probability(self, inputs: Inputs, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """Of the translations ids (sentences, time), whose `lengths` leave out the end mark."""
        each = tf.gather(self.network.log_probs(self.source(inputs), ids), ids, batch_dims=2)
        return tf.reduce_sum(tf.where(tf.sequence_mask(lengths + 1, tf.shape(ids)[1]), each, 0.0), axis=1)

    def _written(self, pieces: tf.Tensor, lengths: tf.Tensor, masked: Any) -> tf.Tensor:
        """The lines (sentences, n) that the pieces (sentences, n, time) spell."""
        if self.masker:
            copies = masked.copies[:, None]
            return tf.where(copies == "", self.masker.restore(pieces, masked), copies)
        rows = tf.RaggedTensor.from_tensor(tf.reshape(pieces, [-1, tf.shape(pieces)[2]]), tf.reshape(lengths, [-1]))
        return tf.reshape(self.vocabularies.target.join(rows), tf.shape(lengths))

    def _source_pieces(self, lines: tf.Tensor) -> tf.Tensor:
        """The text behind each id of `source`, padded with ""."""
        codec = self.vocabularies.source
        pieces = codec.pieces(self.vocabularies.as_read(lines))
        return tf.concat([pieces, tf.fill([tf.size(lines), 1], codec.labels[codec.end_id])], axis=1).to_tensor("")

    def _shortlists(self, ids: tf.Tensor) -> tf.Tensor | None:
        if not self.config.decode.shortlist:
            return None
        rows = tf.shape(ids)[0]
        likely = tf.reshape(tf.gather(tf.constant(self.vocabularies.candidates), ids), [rows, -1])
        listed = tf.concat([likely, tf.tile([self.vocabularies.frequent], [rows, 1])], axis=1)
        size = len(self.vocabularies.target.labels)
        return tf.math.bincount(listed, minlength=size, maxlength=size, axis=-1) > 0

    def _attended_words(self, inputs: Inputs, source: Source, ids: tf.Tensor) -> tf.Tensor:
        """For each output word, the source word that it attends to most, or that word's dictionary entry."""
        weights = self.network.attention(source, ids)["words"]
        is_word = tf.sequence_mask(source.lengths - 1, tf.shape(weights)[3])[:, None, None]
        attended = tf.argmax(tf.where(is_word, tf.cast(weights, tf.float32), -1.0), axis=-1)
        words = tf.gather(self._source_pieces(inputs.lines), attended, batch_dims=1)
        if self._dictionary is None:
            return words
        entries = self._dictionary.lookup(words)
        return tf.where(tf.equal(entries, ""), words, entries)
