"""Translating with trained runs from Python."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import tensorflow as tf
from PIL import Image
from tqdm import tqdm

from mmnmt_tf.config.schema import MAX_BEAM
from mmnmt_tf.data.line_features import LineFeatures
from mmnmt_tf.errors import InputError
from mmnmt_tf.model.seq2seq import Seq2Seq
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import two_at_a_time
from mmnmt_tf.text.lines import check_aligned
from mmnmt_tf.text.moses import Moses
from mmnmt_tf.text.review import review
from mmnmt_tf.text.sentences import check_pieces, line_of, tokenize_lines
from mmnmt_tf.text.symbols import GAP
from mmnmt_tf.translation.batches import BATCH_SIZE, plan_batches
from mmnmt_tf.translation.glossary import Glossary, glossary_for
from mmnmt_tf.translation.photo_inputs import Images, PhotoInputs
from mmnmt_tf.translation.pipeline import Inputs, Pipeline

log = logging.getLogger(__name__)

RunPath = str | os.PathLike[str]


class Hypothesis(NamedTuple):
    text: str
    score: float  # mean log-probability of its tokens and the end mark, unless decode.length_penalty is set


class Score(NamedTuple):
    log_probability: float  # of the whole translation
    tokens: int  # the end mark included


class Translator:
    """Translates raw sentences with one run, or with an ensemble of several. Make one with `load`.

        Translator.load("runs/pre_attention").translate(["A dog runs."], ["dog.jpg"])

    Bad input raises `InputError`.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._told_of_no_photo = False
        self._use(pipeline)

    def _use(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.photo_inputs = PhotoInputs(pipeline.multimodal)
        lines, scalar = tf.TensorSpec([None], tf.string), tf.TensorSpec([], tf.int32)
        features = tf.TensorSpec([None, None, pipeline.feature_size], tf.float16)
        inputs = Inputs(lines, features, tf.TensorSpec([None], tf.bool))
        self._translate = {
            fits: pipeline.as_function(partial(pipeline.translate, fits=fits), [inputs, scalar, scalar])
            for fits in (True, False)
        }
        self._steered = pipeline.as_function(pipeline.steered, [inputs, scalar])
        self._force = pipeline.as_function(pipeline.force, [inputs, lines])

    @classmethod
    def load(cls, run: RunPath, *more: RunPath, glossary: Glossary | None = None, gender: bool = True) -> Self:
        """`glossary` is a file, or a dictionary, of terms and the translations that they must get.

        `gender=False` keeps a photo from deciding whether a player is a Spieler or a Spielerin.
        """
        runs = [Path(path) for path in (run, *more)]
        return cls(Pipeline.load(runs, glossary_for(RunFolder(runs[0]), glossary), gender=gender))

    @property
    def model(self) -> Seq2Seq:
        """The Keras model; the first one of an ensemble. Keras needs floats, so from now on nothing runs in int8."""
        if self.pipeline.models[0].int8_matrices():
            self._use(self.pipeline.in_float32())
        return self.pipeline.models[0]

    def translate(
        self,
        sentences: Sequence[str],
        images: Images | None = None,
        *,
        beam: int | None = None,
        batch_size: int = BATCH_SIZE,
        tokenized: bool = False,
    ) -> list[str]:
        """One translation for each sentence; a blank one for a blank one.

        `images` holds a path, encoded bytes or a Pillow image for each sentence, or is an array of features.
        A text-only run ignores it. A run trained with `data.missing_images=mask` accepts None for any or all.
        `tokenized` gives the lower-cased Moses tokens that BLEU is computed on.
        """
        found = self.n_best(sentences, images, 1, beam=beam, batch_size=batch_size, tokenized=tokenized)
        return [hypotheses[0].text for hypotheses in found]

    def n_best(
        self,
        sentences: Sequence[str],
        images: Images | LineFeatures | None,
        n: int,
        *,
        beam: int | None = None,
        batch_size: int = BATCH_SIZE,
        tokenized: bool = False,
    ) -> list[list[Hypothesis]]:
        """Up to `n` pairs of `text` and `score` for each sentence, best first."""
        beam = max(self.pipeline.config.decode.beam, n) if beam is None else beam
        whole = all(isinstance(number, int | np.integer) for number in (n, beam, batch_size))
        if not (whole and 1 <= n <= beam <= MAX_BEAM and batch_size >= 1):
            raise InputError(
                f"Need whole numbers with 1 ≤ n-best ≤ beam ≤ {MAX_BEAM:,} and a batch size of 1 or more, "
                f"not {n}, {beam} and {batch_size}."
            )
        lines, features = self.prepare(sentences, images)
        finish = self.for_scoring if tokenized else self.for_people
        found = dict(self.search_lines(lines, features, beam=beam, n_best=n, batch_size=batch_size))
        return [[each._replace(text=finish(each.text)) for each in found[place]] for place in range(len(lines))]

    def score(self, sentences: Sequence[str], translations: Sequence[str], images: Images | None = None) -> list[Score]:
        """The `log_probability` of each given translation, and its number of `tokens`."""
        lines, features = self.prepare(sentences, images)
        scores = {
            place: Score(float(log_probs[np.arange(len(ids)), ids].sum(dtype=np.float64)), len(ids))
            for place, ids, log_probs in self.force_lines(lines, self._targets(translations, len(lines)), features)
        }
        return [scores[place] for place in range(len(lines))]

    def review(self, sources: Sequence[str], translations: Sequence[str]) -> list[list[str]]:
        """Short notes on what deserves a look in each pair, such as "negation lost". Empty if nothing looks wrong."""
        data, terms = self.pipeline.config.data, self.pipeline.terms
        return review(sources, translations, (data.source_language, data.target_language), glossary=terms)

    def encode(
        self, sentences: Sequence[str], translations: Sequence[str], images: Images | None = None
    ) -> dict[str, np.ndarray]:
        """The arrays that `model` reads, for its `evaluate`, `predict` and `fit`."""
        lines, features = self.prepare(sentences, images)
        lines, targets = self._masked(lines, self._targets(translations, len(lines)), features)
        source = self.pipeline.source(self.inputs(lines, features, np.arange(len(lines))))
        arrays = {
            "source": source.ids,
            "target": self.pipeline.vocabularies.target.padded_ids(tf.constant(targets, tf.string))[0],
        }
        if self.pipeline.models[0].visual:
            arrays |= {"features": source.features, "has_photo": source.has_photo}
        return {name: tensor.numpy() for name, tensor in arrays.items()}

    # The rest is for this package, and works on tokenised lines.

    def prepare(self, sentences: Sequence[str], images: Images | LineFeatures | None) -> tuple[list[str], LineFeatures]:
        if not hasattr(sentences, "__iter__") or any(
            isinstance(each, str | bytes | os.PathLike | Image.Image) for each in (sentences, images)
        ):
            raise InputError('Give lists, as in translate(["A dog runs."], ["dog.jpg"]).')
        pipeline = self.pipeline
        lines = tokenize_lines(pipeline.source_tokenizer, sentences, line_of("The sentences"))
        check_pieces(pipeline.vocabularies.source.lengths(lines), line_of("The sentences"))
        features = LineFeatures.none(len(lines))
        if isinstance(images, LineFeatures):
            features = images
        elif pipeline.multimodal and images is not None:
            check_aligned({"sentences": len(lines), "images": len(images)})
            features = self.photo_inputs.features(images)
        without = [number for number, line in enumerate(lines, 1) if line and features.rows[number - 1] < 0]
        if without and pipeline.needs_photo:
            raise InputError(
                f"Line {without[0]} has no picture, and {pipeline.multimodal[0].folder} is multimodal. Give a photo "
                "or its features for each sentence, or train with data.missing_images=mask."
            )
        if without and pipeline.multimodal and not self._told_of_no_photo:
            self._told_of_no_photo = True
            some = "No photo was given" if features.rows.max() < 0 else "Some sentences have no photo"
            log.warning(f"{some}, so {pipeline.multimodal[0].folder} translates from the text alone.")
        return lines, features

    def inputs(self, lines: Sequence[str], features: LineFeatures, places: np.ndarray) -> Inputs:
        arrays = features.take(places, self.pipeline.feature_size)
        return Inputs(tf.constant([lines[place] for place in places], tf.string), *map(tf.constant, arrays))

    def search_lines(
        self, lines: Sequence[str], features: LineFeatures, *, beam: int, n_best: int = 1, batch_size: int = BATCH_SIZE
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        """Each sentence's place and its best translations, in no set order."""

        def run(places: np.ndarray, inputs: Inputs, fits: bool) -> Any:
            return self._translate[fits](inputs, beam, n_best)

        sentences = np.bincount(self.pipeline.sentences(tf.constant(lines, tf.string)).line.numpy())
        for place, texts, scores in self._in_batches(run, lines, features, beam * sentences, batch_size):
            pairs = zip(texts, scores, strict=True)
            yield place, [Hypothesis(text.decode(), float(score)) for text, score in pairs if score > -np.inf]

    def force_lines(
        self, lines: Sequence[str], targets: Sequence[str], features: LineFeatures
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Teacher forcing: each sentence's place, its target's ids, and log-probabilities (len(ids), words)."""
        lines, targets = self._masked(lines, targets, features)

        def run(places: np.ndarray, inputs: Inputs, fits: bool) -> Any:
            return self._force(inputs, tf.constant([targets[place] for place in places]))

        steps = self.pipeline.vocabularies.target.lengths(targets) + 1
        for place, ids, length, log_probs in self._in_batches(run, lines, features, steps, BATCH_SIZE):
            yield place, ids[:length], log_probs[:length]

    def for_people(self, line: str) -> str:
        return self.pipeline.target_tokenizer.detokenize(line.split(" "))

    def for_scoring(self, line: str) -> str:
        """Lower-cased tokens. Case changes where Moses splits, so cased output is tokenised anew."""
        if self.pipeline.config.text.lowercase:
            return line
        return " ".join(self._scoring_moses.tokenize(self.for_people(line)))

    @cached_property
    def _scoring_moses(self) -> Moses:
        return Moses(self.pipeline.config.data.target_language, rules=self.pipeline.config.text.rules)

    def _masked(
        self, lines: Sequence[str], targets: Sequence[str], features: LineFeatures
    ) -> tuple[list[str], list[str]]:
        """The pairs as the model reads them."""
        if self.pipeline.steering and (np.any(features.rows >= 0) or any(GAP in line for line in lines)):
            beam = self.pipeline.config.decode.beam
            steered = dict(
                self._in_batches(lambda _, inputs, fits: self._steered(inputs, beam), lines, features, beam, BATCH_SIZE)
            )
            lines = [steered[place].decode() for place in range(len(lines))]
        masker = self.pipeline.masker
        return masker.mask_pairs(lines, targets) if masker else (list(lines), list(targets))

    def _targets(self, translations: Sequence[str], count: int) -> list[str]:
        check_aligned({"sentences": count, "translations": len(translations)})
        targets = tokenize_lines(self.pipeline.target_tokenizer, translations, line_of("The translations"))
        check_pieces(self.pipeline.vocabularies.target.lengths(targets), line_of("The translations"))
        return targets

    def _in_batches(
        self,
        run: Callable[[np.ndarray, Inputs, bool], Any],
        lines: Sequence[str],
        features: LineFeatures,
        hypotheses: int | np.ndarray,
        size: int,
    ) -> Iterator[tuple[Any, ...]]:
        """Each sentence's place, and its row of each tensor that `run` returns. It is told if all lines fit."""
        lengths = self.pipeline.vocabularies.source.lengths(lines)
        plan = plan_batches(self.pipeline.runs, lengths, features.rows >= 0, hypotheses=hypotheses, size=size)

        def rows(batch: tuple[np.ndarray, Inputs]) -> list[tuple[Any, ...]]:
            return list(zip(batch[0].tolist(), *(part.numpy() for part in run(*batch, plan.two_fit)), strict=True))

        # The most costly first, so that no core waits at the end for the other's long batch.
        shown = tqdm(plan.batches[::-1], desc="Translating", unit="batch", delay=2, leave=False, disable=None)
        batches = ((places, self.inputs(lines, features, places)) for places in shown)
        for results in two_at_a_time(rows, batches) if plan.two_fit else map(rows, batches):
            yield from results
