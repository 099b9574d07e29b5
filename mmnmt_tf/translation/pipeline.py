"""From tokenised lines to tokenised lines, all inside the graph.

`Translator` runs these methods on batches, and the export holds the same ones.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import tensorflow as tf

from mmnmt_tf.config.keys import TEXT_KEYS, differences
from mmnmt_tf.errors import InputError
from mmnmt_tf.fast.loops import Nest
from mmnmt_tf.model.interfaces import AttentionMaps
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import LoadedRun, load_run
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.text.real_text.segments import segments
from mmnmt_tf.text.splitting import Sentences, split_sentences
from mmnmt_tf.text.tokenizers import make_tokenizer
from mmnmt_tf.text.tokens import join_groups
from mmnmt_tf.translation.alignment import Alignment, by_line
from mmnmt_tf.translation.batches import in_batches, working_bytes
from mmnmt_tf.translation.choice.steering import Steering
from mmnmt_tf.translation.glossary import Entries, fixed_terms, meanings_in
from mmnmt_tf.translation.network import PretrainedNetwork
from mmnmt_tf.translation.search import take_rows
from mmnmt_tf.translation.sentence_search import Found, Inputs, SentenceSearch


class Translations(NamedTuple):
    lines: tf.Tensor  # (batch, n)
    scores: tf.Tensor  # (batch, n); -inf where there are fewer than n translations


class _Searched(NamedTuple):
    sentences: Sentences
    inputs: Inputs  # of each sentence
    found: Found
    choices: tf.Tensor  # (sentences,): a line for each word that the photo decided


class Pipeline:
    """One run, or an ensemble, to which the first run's settings for decoding apply."""

    def __init__(self, runs: Sequence[LoadedRun], glossary: Entries | None = None) -> None:
        _check_compatible(runs)
        self.runs, self.models, self._glossary = runs, [run.model for run in runs], glossary
        self.config, self.vocabularies = runs[0].config, runs[0].vocabularies
        self.multimodal = [run for run in runs if run.spec]
        self.spec = self.multimodal[0].spec if self.multimodal else None
        self.feature_size = self.spec.width if self.spec else 1
        self.needs_photo = any(run.config.needs_photo for run in runs)
        data, text = self.config.data, self.config.text
        self.source_tokenizer = make_tokenizer(data.source_language, text, self.vocabularies.source.labels)
        self.target_tokenizer = make_tokenizer(data.target_language, text, self.vocabularies.target.labels)
        self._splits = bool(self.config.decode.split_sentences or self.config.model.base)
        self.terms = fixed_terms(glossary or {})
        self.search = SentenceSearch(runs, self.terms)
        self.source, self.masker = self.search.source, self.search.masker
        steers = self.config.decode.meanings and self.spec is not None  # not while the run trains
        self.steering = Steering(self.search, meanings_in(glossary or {})) if steers else None

    @property
    def resources(self) -> list[object]:
        """What a SavedModel must track."""
        variables = [variable for model in self.models for variable in model.tensorflow_variables()]
        return [*variables, *self.search.resources, *(self.steering.resources if self.steering else [])]

    @classmethod
    def load(cls, runs: Sequence[Path], glossary: Entries | None = None, *, gender: bool = True) -> Self:
        """Without `gender`, no photo decides a person's gender, whatever the run's config says."""
        return cls([load_run(RunFolder(run), [] if gender else ["decode.gender=false"]) for run in runs], glossary)

    def as_function(self, method: Callable[..., Nest], signature: list[Any]) -> Callable[..., Nest]:
        """Beside a pretrained model's own graphs, the ops on text take too little time to be worth one more."""
        if isinstance(self.search.network, PretrainedNetwork):
            return method
        return tf.function(method, signature, autograph=False)

    def in_float32(self) -> Self:
        """The same runs, loaded again with their matrices as they were trained."""
        settings = ["decode.int8=false", f"decode.gender={self.config.decode.gender}"]
        return type(self)([load_run(run.folder, settings) for run in self.runs], self._glossary)

    def translate(self, inputs: Inputs, beam: Any, n_best: Any = 1, fits: bool = False) -> Translations:
        """`fits` says that all their sentences fit in memory together, which spares the graph a loop."""
        return self._by_line(self._search(inputs, beam, n_best, fits=fits), inputs.lines)

    def align(self, inputs: Inputs, beam: Any) -> tuple[Translations, Alignment]:
        """The best translation of each line, and where the model looked as it wrote that."""
        sentences, by_sentence, found, choices = searched = self._search(inputs, beam, 1, with_pieces=True)
        read, skipped = by_sentence._replace(lines=found.read), len(self.vocabularies.prefix)

        def attention(some: Inputs, ids: tf.Tensor, pieces: tf.Tensor) -> AttentionMaps:
            longest = tf.reduce_max(tf.where(pieces != "", tf.range(tf.shape(pieces)[2]) + 1, 0))
            return self.search.network.attention(self.source(some), ids[..., : longest + 1])

        source, maps = self.source(read), self._in_batches(attention, read, found.ids, found.pieces, hypotheses=1)
        weights = {name: each if name == "pre_attention" else each[:, 0] for name, each in maps.items()}
        if skipped:  # the task's prefix is no part of the sentence
            weights["words"] = tf.linalg.normalize(weights["words"][..., skipped:] + 1e-12, ord=1, axis=-1)[0]
        each = Alignment(
            found.read_pieces[:, : tf.shape(source.ids)[1] - skipped], found.pieces[:, 0], weights, choices
        )
        return self._by_line(searched, inputs.lines), by_line(each, source.lengths - skipped, sentences.line)

    def steered(self, inputs: Inputs, beam: Any) -> tuple[tf.Tensor]:
        """The lines with their gaps filled, and with the hints that `translate` takes from their photos."""
        (_, line, after), _, found, _ = self._search(inputs, beam, 1)
        return (join_groups(found.text + after, line, tf.size(inputs.lines)),)

    def sentences(self, lines: tf.Tensor) -> Sentences:
        if isinstance(self.masker, RealText):
            return segments(lines, self.vocabularies.abbreviations, self.vocabularies.pretrained.alphabet)
        if self.config.decode.split_sentences:
            return split_sentences(lines, self.vocabularies.abbreviations)
        return Sentences(lines, tf.range(tf.size(lines, tf.int64)), tf.fill(tf.shape(lines), ""))

    def force(self, inputs: Inputs, targets: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Teacher forcing on lines (batch,): their ids, their lengths, and log-probabilities (batch, time, words)."""
        ids, lengths = self.vocabularies.target.padded_ids(targets)
        return ids, lengths, self.search.network.log_probs(self.source(inputs), ids)

    def _search(
        self, inputs: Inputs, beam: Any, n_best: Any, with_pieces: bool = False, fits: bool = False
    ) -> _Searched:
        sentences = self.sentences(inputs.lines)
        if self._splits:  # copying the features takes time
            inputs = Inputs(sentences.text, *take_rows(inputs[1:], sentences.line))

        def search(some: Inputs) -> tuple[Found, tf.Tensor]:
            options = {"beam": beam, "n_best": n_best, "with_pieces": with_pieces}
            if self.steering:
                return self.steering(some, **options)
            return self.search(some, **options), tf.fill(tf.shape(some.lines), "")

        found = search(inputs) if fits else self._in_batches(search, inputs, hypotheses=beam)
        return _Searched(sentences, inputs, *found)

    def _in_batches(self, function: Callable[..., Nest], inputs: Inputs, *more: tf.Tensor, hypotheses: Any) -> Nest:
        """Callers fit their lines into memory, but one line's sentences can exceed it when padded to its longest."""
        if not self._splits:
            return function(inputs, *more)
        lengths = self.vocabularies.source.encode(inputs.lines).row_lengths()
        costs = working_bytes(self.runs, lengths, inputs.has_photo, hypotheses)
        return in_batches(lambda places: function(*take_rows((inputs, *more), places)), costs, tf.ones_like(costs))

    def _by_line(self, searched: _Searched, sources: tf.Tensor) -> Translations:
        lines, scores = _joined(searched, tf.size(sources))
        if isinstance(self.masker, RealText):  # a glossary's row may hold several sentences
            whole = self.masker.terms.whole(sources)[:, None]
            lines = tf.where(whole == "", lines, whole)
        return Translations(lines, scores)


def _joined(searched: _Searched, count: tf.Tensor) -> Translations:
    """A line's k-th translation joins its sentences' k-th, or their last, and has the mean of their scores."""
    lines, scores, (_, line, after) = searched.found.lines, searched.found.scores, searched.sentences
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
