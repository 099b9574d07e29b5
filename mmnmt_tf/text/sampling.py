"""Subword regularisation (Kudo, 2018), drawn from a generator of ours so that a resumed run draws the same."""

from collections.abc import Sequence

import numpy as np
import sentencepiece

_CHOICES = 16


class SegmentationSampler:
    """No piece spans two words, so each word is drawn on its own from its best segmentations."""

    def __init__(self, model: bytes, power: float) -> None:
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._power = power
        self._known: dict[str, tuple[list[list[int]], np.ndarray]] = {}

    def sample(self, lines: Sequence[str], generator: np.random.Generator) -> list[list[int]]:
        return [[piece for word in line.split() for piece in self._draw(word, generator.random())] for line in lines]

    def _draw(self, word: str, uniform: float) -> list[int]:
        if word not in self._known:
            options = self._processor.nbest_encode(word, nbest_size=_CHOICES)
            scores = np.array([sum(map(self._processor.get_score, option)) for option in options])
            cumulative = np.cumsum(np.exp(self._power * (scores - scores.max())))
            self._known[word] = options, cumulative / cumulative[-1]
        options, cumulative = self._known[word]
        return options[cumulative.searchsorted(uniform)]
