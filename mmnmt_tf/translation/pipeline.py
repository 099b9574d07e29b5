"""From tokenised lines to tokenised lines, all inside the graph.

`Translator` runs these methods on batches, and the export holds the same ones.
"""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import tensorflow as tf

from mmnmt_tf.config.keys import TEXT_KEYS, differences
from mmnmt_tf.errors import InputError
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import LoadedRun, load_run
from mmnmt_tf.text import restoring
from mmnmt_tf.text.codecs import lookup_table, whole_characters
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.text.real_text.segments import segments
from mmnmt_tf.text.splitting import Sentences, split_sentences
from mmnmt_tf.text.tokenizers import make_tokenizer
from mmnmt_tf.text.tokens import join_groups
from mmnmt_tf.translation import ensemble
from mmnmt_tf.translation.alignment import Alignment, by_line


class Inputs(NamedTuple):
    lines: tf.Tensor  # (batch,)
    features: tf.Tensor  # as in `Source`
    has_photo: tf.Tensor


class Translations(NamedTuple):
    lines: tf.Tensor  # (batch, n)
    scores: tf.Tensor  # (batch, n); -inf where there are fewer than n translations


class _Searched(NamedTuple):
    """What search found for each sentence of the lines."""

    sentences: Sentences
    inputs: Inputs  # with placeholders
    masked: Any  # what the masker made of them, if there is one
    ids: tf.Tensor  # (sentences, n, time)
    pieces: tf.Tensor  # (sentences, n, time), with placeholders, padded with ""
    translations: Translations


class Pipeline:
    """One run, or an ensemble, to which the first run's settings for decoding apply."""

    def __init__(self, runs: Sequence[LoadedRun], glossary: Mapping[str, str] | None = None) -> None:
        _check_compatible(runs)
        self.runs, self.models = runs, [run.model for run in runs]
        self.config, self.vocabularies = runs[0].config, runs[0].vocabularies
        self.multimodal = [run for run in runs if run.spec]
        self.spec = self.multimodal[0].spec if self.multimodal else None
        self.feature_size = self.spec.width if self.spec else 1
        self.needs_photo = any(run.config.needs_photo for run in runs)
        data, text = self.config.data, self.config.text
        self.source_tokenizer = make_tokenizer(data.source_language, text, self.vocabularies.source.labels)
        self.target_tokenizer = make_tokenizer(data.target_language, text, self.vocabularies.target.labels)
        self.resources = [*self.vocabularies.source.resources, *self.vocabularies.target.resources]
        self._dictionary = None
        if dictionary := self.vocabularies.dictionary:
            self._dictionary = lookup_table(list(dictionary), list(dictionary.values()), "")
            self.resources.append(self._dictionary)
        self.masker = self.vocabularies.masker(glossary)
        self.resources += self.masker.resources if self.masker else []

    @classmethod
    def load(cls, runs: Sequence[Path], glossary: Mapping[str, str] | None = None) -> Self:
        return cls([load_run(RunFolder(run)) for run in runs], glossary)

    def translate(self, inputs: Inputs, beam: Any, n_best: Any = 1) -> Translations:
        return self._by_line(self._search(inputs, beam, n_best), inputs.lines)

    def align(self, inputs: Inputs, beam: Any) -> tuple[Translations, Alignment]:
        """The best translation of each line, and where the model looked as it wrote that."""
        found = self._search(inputs, beam, 1)
        source, read = self.source(found.inputs), self._source_pieces(found.inputs.lines)
        written, skipped = found.pieces, len(self.vocabularies.prefix)
        if found.masked:
            read = restoring.with_literals(read[:, None], found.masked.originals)[:, 0]
            written = restoring.with_literals(written, getattr(found.masked, "translations", found.masked.originals))
        weights = {
            name: each if name == "pre_attention" else each[:, 0]
            for name, each in ensemble.attention(self.models, source, found.ids).items()
        }
        if skipped:  # the task's prefix is no part of the sentence
            weights["words"] = tf.linalg.normalize(weights["words"][..., skipped:] + 1e-12, ord=1, axis=-1)[0]
        sentences = Alignment(whole_characters(read), whole_characters(written[:, 0]), weights)
        return self._by_line(found, inputs.lines), by_line(sentences, source.lengths - skipped, found.sentences.line)

    def sentences(self, lines: tf.Tensor) -> Sentences:
        if isinstance(self.masker, RealText):
            return segments(lines, self.vocabularies.abbreviations, self.vocabularies.pretrained.alphabet)
        if self.config.decode.split_sentences:
            return split_sentences(lines, self.vocabularies.abbreviations)
        return Sentences(lines, tf.range(tf.size(lines, tf.int64)), tf.fill(tf.shape(lines), ""))

    def force(self, inputs: Inputs, targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Teacher forcing on lines (batch,): their ids, their lengths, and log-probabilities (batch, time, words)."""
        ids, lengths = self.vocabularies.target.padded_ids(targets)
        return ids, lengths, ensemble.log_probs(self.models, self.source(inputs), ids)

    def source(self, inputs: Inputs) -> Source:
        ids, lengths = self.vocabularies.source.padded_ids(self.vocabularies.as_read(inputs.lines))
        if prefix := self.vocabularies.prefix:
            ids, lengths = tf.concat([tf.tile([prefix], [tf.size(lengths), 1]), ids], axis=1), lengths + len(prefix)
        return Source(ids, lengths, inputs.features, inputs.has_photo)

    def _search(self, inputs: Inputs, beam: Any, n_best: Any) -> _Searched:
        text, line, _ = sentences = self.sentences(inputs.lines)
        masked: Any = self.masker.mask(text) if self.masker else None
        if masked:
            text = tf.where(tf.equal(masked.copies, ""), masked.lines, "")
        inputs = inputs._replace(lines=text)
        if self.config.decode.split_sentences or self.config.model.base:  # copying the features takes time
            inputs = Inputs(text, tf.gather(inputs.features, line), tf.gather(inputs.has_photo, line))
        source, decode = self.source(inputs), self.config.decode
        words = source.lengths - 1 - len(self.vocabularies.prefix)
        ids, lengths, scores = ensemble.search(
            self.models,
            source,
            limits=tf.where(words > 0, 2 * words + 10, 0),
            beam=beam,
            allowed=self._shortlists(source.ids),
            length_penalty=decode.length_penalty,
            guidance=decode.guidance,
            prune=tf.where(n_best > 1, math.inf, decode.prune or math.inf),
        )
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
        return _Searched(sentences, inputs, masked, ids, pieces, Translations(lines, scores))

    def _written(self, pieces: tf.Tensor, lengths: tf.Tensor, masked: Any) -> tf.Tensor:
        """The lines (sentences, n) that the pieces (sentences, n, time) spell."""
        if self.masker:
            copies = masked.copies[:, None]
            return tf.where(copies == "", self.masker.restore(pieces, masked), copies)
        rows = tf.RaggedTensor.from_tensor(tf.reshape(pieces, [-1, tf.shape(pieces)[2]]), tf.reshape(lengths, [-1]))
        return tf.reshape(self.vocabularies.target.join(rows), tf.shape(lengths))

    def _by_line(self, found: _Searched, sources: tf.Tensor) -> Translations:
        lines, scores = _joined(found, tf.size(sources))
        if isinstance(self.masker, RealText):  # a glossary's row may hold several sentences
            whole = self.masker.terms.whole(sources)[:, None]
            lines = tf.where(whole == "", lines, whole)
        return Translations(lines, scores)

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
        weights = ensemble.attention(self.models, source, ids)["words"]
        is_word = tf.sequence_mask(source.lengths - 1, tf.shape(weights)[3])[:, None, None]
        attended = tf.argmax(tf.where(is_word, tf.cast(weights, tf.float32), -1.0), axis=-1)
        words = tf.gather(self._source_pieces(inputs.lines), attended, batch_dims=1)
        if self._dictionary is None:
            return words
        entries = self._dictionary.lookup(words)
        return tf.where(tf.equal(entries, ""), words, entries)


def _joined(found: _Searched, count: tf.Tensor) -> Translations:
    """A line's k-th translation joins its sentences' k-th, or their last, and has the mean of their scores."""
    (lines, scores), (_, line, after) = found.translations, found.sentences
    exists = tf.cast(tf.math.is_finite(scores), tf.int32)  # (sentences, n)
    nearest = tf.maximum(tf.cumsum(exists, axis=1) - 1, 0)
    lines, scores = (tf.gather(part, nearest, batch_dims=1) for part in (lines, scores))
    scores = tf.where(tf.math.segment_max(exists, line) > 0, tf.math.segment_mean(scores, line), -math.inf)
    return Translations(join_groups(lines + after[:, None], line, count), scores)


def _check_compatible(runs: Sequence[LoadedRun]) -> None:
    text_keys = ("data.source_language", "data.target_language", *TEXT_KEYS)
    first = runs[0]
    for run in runs[1:]:
        other_words = run.vocabularies.fingerprint() != first.vocabularies.fingerprint()
        if other_words or differences(first.config, run.config, text_keys):
            raise InputError(
                f"{first.folder} and {run.folder} have different vocabularies. "
                "Join runs that were trained on the same text with the same text settings."
            )
        if first.config.decode.shortlist and run.config.model.output == "hierarchical":
            raise InputError(f"{run.folder} cannot use the shortlist of {first.folder}. Name it first.")
    by_spec = {run.spec.shape: run.folder for run in runs if run.spec}
    if len(by_spec) > 1:
        raise InputError(
            f"{' and '.join(map(str, by_spec.values()))} read features of different shapes. Leave one out."
        )
