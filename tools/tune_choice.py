"""Tries thresholds for the photo's choice, on a fifth of DejaVu's words and on Multi30K's validation captions.

python -m tools.tune_choice en-de --dejavu dejavu --data data
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import mmnmt_tf
from tools.check_meanings import arguments, captions_with_photos, tokenized_bleu
from tools.dejavu import DejaVu


class Captions:
    """Translates as `Steering` does, but each hinted sentence only once, however many thresholds propose it."""

    def __init__(self, translator: Any, sentences: Sequence[str], photos: Sequence[Path]) -> None:
        self.translator, self.steering = translator, translator.pipeline.steering
        features = translator.photo_inputs.of_photos(photos)
        self.inputs = translator.inputs(sentences, features, np.arange(len(sentences)))
        self._known: dict[tuple[str, str], tuple[str, float]] = {}
        self._learn([(each, each) for each in sentences])
        self.sentences, self.plain = sentences, [self._known[each, each][0] for each in sentences]

    def with_photos(self, model_weight: float) -> list[str]:
        import tensorflow as tf

        text, leads, _ = self.steering.propose(self.inputs, tf.constant(self.plain))
        pairs = [(plain, hinted.decode()) for plain, hinted in zip(self.sentences, text.numpy(), strict=True)]
        self._learn(pairs)
        return [
            self._known[pair][0] if lead > max(0, model_weight * self._known[pair][1]) else plain
            for pair, lead, plain in zip(pairs, leads.numpy(), self.plain, strict=True)
        ]

    def _learn(self, pairs: Sequence[tuple[str, str]]) -> None:
        from mmnmt_tf.data.line_features import LineFeatures

        if not (new := sorted(set(pairs) - self._known.keys())):
            return
        sources, hinted = map(list, zip(*new, strict=True))
        beam = self.translator.pipeline.config.decode.beam
        found = dict(self.translator.search_lines(hinted, LineFeatures.none(len(new)), beam=beam))
        texts, losses = [found[place][0].text for place in range(len(new))], np.zeros(len(new))
        if sources != hinted:
            before = self.translator.score(sources, [self._known[each, each][0] for each in sources])
            losses = np.array(before)[:, 0] - np.array(self.translator.score(sources, texts))[:, 0]
        self._known |= dict(zip(new, zip(texts, losses, strict=True), strict=True))


def main() -> None:
    args = arguments(__doc__)
    translator: Any = mmnmt_tf.Translator.load(args.run)
    from mmnmt_tf.translation.choice.meanings import Thresholds
    from mmnmt_tf.translation.choice.steering import MODEL_WEIGHT

    language = translator.pipeline.config.data.target_language
    dejavu = DejaVu(args.dejavu, language, tuning=True)
    sources, references, photos = captions_with_photos(args.data, "val", language)
    ordinary = Captions(translator, sources, photos)
    ambiguous, settled = (
        Captions(translator, [case.sentence for case in cases], [case.photo for case in cases])
        for cases in (dejavu.ambiguous, dejavu.settled)
    )

    def report(name: str, weight: float) -> None:
        found = [each.with_photos(weight) for each in (ambiguous, settled, ordinary)]
        spoilt, changed = (
            sum(map(str.__ne__, *pair, strict=True)) for pair in [(found[1], settled.plain), (found[2], ordinary.plain)]
        )
        score = tokenized_bleu(translator, found[2], references)
        print(f"{name}: {dejavu.shares(found[0])}; {spoilt} settled changed; BLEU {score:.2f}, {changed} changed")

    print(f"{len(dejavu.ambiguous)} ambiguous sentences, {len(dejavu.settled)} settled ones, {len(sources)} captions.")
    meanings, people = translator.pipeline.steering.choosers
    shipped, for_people = meanings.thresholds, people.thresholds
    meanings.thresholds = people.thresholds = Thresholds(shown=np.inf)
    report("No photo", 0)
    for limits in itertools.product((-14, -12), (0.5, 1, 2), (0, 1), (2, 3), (0, 2, 4)):
        meanings.thresholds = Thresholds(*map(float, limits))
        report(f"Meanings {limits}", MODEL_WEIGHT)
    meanings.thresholds = shipped
    for lead in (0.5, 1.5, 2.5, 4.0):
        people.thresholds = for_people._replace(lead=lead)
        report(f"People, lead {lead}", MODEL_WEIGHT)


if __name__ == "__main__":
    main()
