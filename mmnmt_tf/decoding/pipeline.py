"""From lines of Moses tokens to lines of Moses tokens, all inside the graph.

`Translator` runs these methods on batches, and the export holds the same ones.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import tensorflow as tf

from mmnmt_tf.data.codecs import END, MARKS, UNKNOWN, Codec, lookup_table
from mmnmt_tf.data.moses import Moses
from mmnmt_tf.data.vocabularies import hide
from mmnmt_tf.decoding import ensemble
from mmnmt_tf.errors import InputError
from mmnmt_tf.model.interfaces import AttentionMaps, Source
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import LoadedRun, load_run


class Inputs(NamedTuple):
    lines: tf.Tensor  # (batch,)
    features: tf.Tensor  # as in `Source`
    has_photo: tf.Tensor


class Translations(NamedTuple):
    lines: tf.Tensor  # (batch, n)
    scores: tf.Tensor  # (batch, n); -inf where there are fewer than n translations
    ids: tf.Tensor  # (batch, n, time)
    pieces: tf.Tensor  # (batch, n, time), padded with ""


class Pipeline:
    """One run, or an ensemble, to which the first run's settings for decoding apply."""

    exact_length: int | None = None  # forces every output's length, so that a benchmark gives toolkits equal work

    def __init__(self, runs: Sequence[LoadedRun]) -> None:
        _check_compatible(runs)
        self.runs, self.models = runs, [run.model for run in runs]
        self.config, self.vocabularies = runs[0].config, runs[0].vocabularies
        self.multimodal = [run for run in runs if run.spec]
        self.spec = self.multimodal[0].spec if self.multimodal else None
        self.feature_size = self.spec.width if self.spec else 1
        self.needs_photo = any(run.config.data.missing_images != "mask" for run in self.multimodal)
        data, text = self.config.data, self.config.text
        self.source_moses = Moses(data.source_language, text.lowercase, text.rules, self.vocabularies.source.labels)
        self.target_moses = Moses(data.target_language, text.lowercase, text.rules, self.vocabularies.target.labels)
        self.resources = [*self.vocabularies.source.resources, *self.vocabularies.target.resources]
        self._dictionary = None
        if dictionary := self.vocabularies.dictionary:
            self._dictionary = lookup_table(list(dictionary), list(dictionary.values()), "")
            self.resources.append(self._dictionary)

    @classmethod
    def load(cls, runs: Sequence[Path]) -> Self:
        return cls([load_run(RunFolder(run)) for run in runs])

    def translate(self, inputs: Inputs, beam: Any, n_best: Any = 1) -> Translations:
        source = self.source(inputs)
        words = source.lengths - 1
        found = ensemble.search(
            self.models,
            source,
            limits=tf.where(words > 0, self.exact_length or 2 * words + 10, 0),
            beam=beam,
            allowed=self._shortlists(source.ids),
            shortest=self.exact_length or 1,
            length_penalty=self.config.decode.length_penalty,
        )
        ids, lengths, scores = (part[:, :n_best] for part in found)
        ids = ids[..., : tf.reduce_max(lengths) + 1]  # (batch, n, time)
        pieces = tf.gather(self.vocabularies.target.label_table(), ids)
        if self.config.decode.unknown != "keep":
            pieces = tf.where(tf.equal(ids, UNKNOWN), self._attended_words(inputs, source, ids), pieces)
        pieces = tf.where(tf.sequence_mask(lengths, tf.shape(ids)[2]), pieces, "")
        rows = tf.RaggedTensor.from_tensor(tf.reshape(pieces, [-1, tf.shape(ids)[2]]), tf.reshape(lengths, [-1]))
        lines = tf.reshape(self.vocabularies.target.join(rows), tf.shape(lengths))
        scores = tf.where(tf.equal(words, 0)[:, None] & tf.math.is_finite(scores), 0.0, scores)
        return Translations(lines, scores, ids, pieces)

    def force(self, inputs: Inputs, targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Teacher forcing on lines (batch,): their ids, their lengths, and log-probabilities (batch, time, words)."""
        ids, lengths = padded_ids(self.vocabularies.target, targets)
        return ids, lengths, ensemble.log_probs(self.models, self.source(inputs), ids)

    def attention(self, inputs: Inputs, ids: tf.Tensor) -> AttentionMaps:
        return ensemble.attention(self.models, self.source(inputs), ids)

    def source(self, inputs: Inputs) -> Source:
        ids, lengths = padded_ids(self.vocabularies.source, hide(inputs.lines, self.vocabularies.hidden))
        return Source(ids, lengths, inputs.features, inputs.has_photo)

    def source_pieces(self, lines: tf.Tensor) -> tf.Tensor:
        """The text behind each id of `source`, padded with ""."""
        pieces = self.vocabularies.source.pieces(hide(lines, self.vocabularies.hidden))
        return tf.concat([pieces, tf.fill([tf.size(lines), 1], MARKS[END])], axis=1).to_tensor("")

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
        words = tf.gather(self.source_pieces(inputs.lines), attended, batch_dims=1)
        if self._dictionary is None:
            return words
        entries = self._dictionary.lookup(words)
        return tf.where(tf.equal(entries, ""), words, entries)


def padded_ids(codec: Codec, lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Ids (batch, time) and lengths, both with the end mark."""
    ids = codec.encode(lines)
    return tf.pad(ids.to_tensor(END), [[0, 0], [0, 1]]), tf.cast(ids.row_lengths(), tf.int32) + 1


def _check_compatible(runs: Sequence[LoadedRun]) -> None:
    def text_side(run: LoadedRun) -> tuple[object, ...]:
        data, text = run.config.data, run.config.text
        return run.vocabularies.fingerprint(), data.source_language, data.target_language, text.lowercase

    first = runs[0]
    for run in runs[1:]:
        if text_side(run) != text_side(first):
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
