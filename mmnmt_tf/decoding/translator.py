"""Translating with trained runs from Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from mmnmt_tf.data.lines import check_aligned
from mmnmt_tf.data.moses import Moses
from mmnmt_tf.data.sentences import tokenize_lines
from mmnmt_tf.decoding.pipeline import Pipeline
from mmnmt_tf.decoding.raw_inputs import Images, RawInputs
from mmnmt_tf.decoding.runner import BATCH_SIZE, Hypothesis, Runner, Score
from mmnmt_tf.errors import InputError

RunPath = str | os.PathLike[str]


class Translator:
    """Translates raw sentences with one run, or with an ensemble of several. Make one with `load`.

        Translator.load("runs/pre_attention").translate(["A dog runs."], ["dog.jpg"])

    Bad input raises `InputError`.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._runner = Runner(pipeline)
        self._inputs = RawInputs(pipeline)

    @classmethod
    def load(cls, run: RunPath, *more: RunPath) -> Self:
        return cls(Pipeline.load([Path(path) for path in (run, *more)]))

    def translate(
        self,
        sentences: Sequence[str],
        images: Images = None,
        *,
        beam: int | None = None,
        batch_size: int = BATCH_SIZE,
        tokenized: bool = False,
    ) -> list[str]:
        """One translation for each sentence; a blank one for a blank one.

        `images` holds a path, encoded bytes or a Pillow image for each sentence, or is an array of feature maps.
        A text-only run ignores it. A run trained with `data.missing_images=mask` accepts None for any or all.
        `tokenized` gives the lower-cased Moses tokens that BLEU is computed on.
        """
        found = self.n_best(sentences, images, 1, beam=beam, batch_size=batch_size, tokenized=tokenized)
        return [hypotheses[0].text for hypotheses in found]

    def n_best(
        self,
        sentences: Sequence[str],
        images: Images,
        n: int,
        *,
        beam: int | None = None,
        batch_size: int = BATCH_SIZE,
        tokenized: bool = False,
    ) -> list[list[Hypothesis]]:
        """Up to `n` pairs of `text` and `score` for each sentence, best first."""
        beam = max(self._pipeline.config.decode.beam, n) if beam is None else beam
        if not 1 <= n <= beam or batch_size < 1:
            raise InputError(f"Need 1 ≤ n-best ≤ beam and a batch size of 1 or more, not {n}, {beam} and {batch_size}.")
        lines, pictures = self._inputs.prepare(sentences, images)
        finish = self._runner.for_scoring if tokenized else self._runner.for_people
        found = dict(self._runner.translate(lines, pictures, beam, n, batch_size))
        return [[each._replace(text=finish(each.text)) for each in found[place]] for place in range(len(lines))]

    def score(self, sentences: Sequence[str], translations: Sequence[str], images: Images = None) -> list[Score]:
        """The `log_probability` of each given translation, and its number of `tokens`."""
        lines, pictures = self._inputs.prepare(sentences, images)
        check_aligned({"sentences": len(lines), "translations": len(translations)})
        config = self._pipeline.config
        moses = Moses(config.data.target_language, config.text.lowercase)
        return self._runner.score(lines, tokenize_lines(moses, translations, "The translations"), pictures)
