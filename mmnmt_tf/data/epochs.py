"""The ids of the training pairs. Some options draw them anew for each epoch."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mmnmt_tf.config import Config
from mmnmt_tf.data.batches import Ids
from mmnmt_tf.data.corpus import Split
from mmnmt_tf.text.alignment import Aligner
from mmnmt_tf.text.augmentation import with_gaps, with_made_up_literals
from mmnmt_tf.text.real_text.examples import Examples
from mmnmt_tf.text.sampling import SegmentationSampler
from mmnmt_tf.text.vocabularies import Vocabularies, encode_lines, gap_for


class EpochEncoder:
    def __init__(self, config: Config, split: Split, vocabularies: Vocabularies, has_photo: np.ndarray) -> None:
        text = config.text
        self._codecs = vocabularies.source, vocabularies.target
        self._lines = vocabularies.training_pairs(split)
        self._ids = [encode_lines(codec, lines) for codec, lines in zip(self._codecs, self._lines, strict=True)]
        self._prefix = vocabularies.prefix
        self._vary: Callable[..., tuple[str, str]] | None = None
        if config.model.base:
            self._vary = Examples(*self._lines, config.data.target_language if text.hint_articles else "")
        elif text.literals:
            self._vary = partial(with_made_up_literals, aligner=Aligner(*self._lines))
        self._gap, self._gap_rates = gap_for(config), text.gaps * has_photo
        self._gap_words = set((text.gap_words or "").lower().replace(",", " ").split())
        self._samplers = [SegmentationSampler(codec.stored, text.sampling) for codec in self._codecs if text.sampling]

    def __call__(self, generator: np.random.Generator) -> tuple[Ids, Ids]:
        lines = self._varied(generator)
        if self._samplers:
            source, target = (each.sample(side, generator) for each, side in zip(self._samplers, lines, strict=True))
        else:
            source, target = (self._encoded(side, lines[side]) for side in (0, 1))
        return [[*self._prefix, *ids] for ids in source] if self._prefix else source, target

    def _varied(self, generator: np.random.Generator) -> tuple[list[str], list[str]]:
        sources, targets = map(list, self._lines)
        if self._vary:
            for pair in range(len(sources)):
                sources[pair], targets[pair] = self._vary(sources[pair], targets[pair], generator=generator)
        if self._gap_rates.any():
            for pair in np.flatnonzero(generator.random(len(sources)) < self._gap_rates).tolist():
                sources[pair] = with_gaps(sources[pair], self._gap, generator, self._gap_words)
        return sources, targets

    def _encoded(self, side: int, lines: list[str]) -> list[list[int]]:
        """Only the lines that were varied are encoded again."""
        ids = list(self._ids[side])
        if changed := [pair for pair, line in enumerate(lines) if line != self._lines[side][pair]]:
            for pair, new in zip(changed, encode_lines(self._codecs[side], [lines[p] for p in changed]), strict=True):
                ids[pair] = new
        return ids
