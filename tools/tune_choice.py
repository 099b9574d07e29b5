"""Measures how often the photo gives an ambiguous word the pictured meaning, and what it does to ordinary captions.

    python tools/check_meanings.py en-de-small --dejavu dejavu --data data [--tune]

`--tune` tries thresholds on a fifth of DejaVu's words and on Multi30K's validation captions.
Without it, the shipped ones are measured on the other four fifths and on test 2016.
"""

import argparse
import csv
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import mmnmt_tf
from mmnmt_tf.data.multi30k import SPLITS, Multi30K
from mmnmt_tf.evaluation.metrics import bleu
from mmnmt_tf.text.lines import read_lines


class Captions:
    """Translates as `Steering` does, but each hinted sentence only once, however many thresholds propose it."""

    def __init__(self, translator: Any, sentences: Sequence[str], photos: Sequence[Path]) -> None:
        self.translator, self.steering = translator, translator.pipeline.steering
        features = translator.photo_inputs.of_photos(photos)
        self.inputs = translator.inputs(sentences, features, np.arange(len(sentences)))
        self._known: dict[tuple[str, str], tuple[str, float]] = {}
        self._learn([(each, each) for each in sentences])
        self.sentences, self.plain = sentences, [self._known[each, each][0] for each in sentences]

    def with_photos(self, model_weight: float, order: Sequence[int] | None = None) -> list[str]:
        import tensorflow as tf

        inputs = self.inputs._replace(features=tf.gather(self.inputs.features, order)) if order else self.inputs
        text, leads, _ = self.steering.propose(inputs, tf.constant(self.plain))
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


class DejaVu:
    """Its templates 1 and 6, for the words that have both photos, and German for both meanings that differs."""

    def __init__(self, translator: Any, folder: Path, tuning: bool) -> None:
        with (folder / "senses.tsv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        templates = [read_lines(folder / f"template{number}.en") for number in (1, 6)]
        forms = [{re.sub("(?<=...)e$", "", each.lower()) for each in row["de"].split("|") if each} for row in rows]
        self.items = [
            (item, template)
            for template in templates
            for item in range(len(rows))
            if (item // 2 % 5 == 0) == tuning
            and all((folder / "images" / rows[each]["image"]).exists() for each in (item, item ^ 1))
            and forms[item] - forms[item ^ 1]
            and forms[item ^ 1] - forms[item]
        ]
        self.forms, self.words = forms, [rows[item]["word"] for item, _ in self.items]
        photos = [folder / "images" / rows[item]["image"] for item, _ in self.items]
        self.captions = Captions(translator, [template[item] for item, template in self.items], photos)

    def verdicts(self, translations: Sequence[str]) -> Counter[str]:
        """By the longest listed word that a translation holds. The lists are far from complete."""
        counts: Counter[str] = Counter()
        for (item, _), translation in zip(self.items, translations, strict=True):
            own, other = (
                max((len(form) for form in self.forms[each] if form in translation.lower()), default=0)
                for each in (item, item ^ 1)
            )
            counts["pictured" if own > other else "other" if other > own else "unlisted"] += 1
        return counts


def shares(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {counts[name] / counts.total():.1%}" for name in ("pictured", "other", "unlisted"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("--dejavu", type=Path, required=True)
    parser.add_argument("--data", type=Path, default=Path("data"), help="Multi30K's folder.")
    parser.add_argument("--tune", action="store_true")
    args = parser.parse_args()
    translator: Any = mmnmt_tf.Translator.load(args.run)
    from mmnmt_tf.translation.choice.meanings import Thresholds
    from mmnmt_tf.translation.choice.steering import MODEL_WEIGHT

    multi30k, stem = Multi30K(args.data), SPLITS["val" if args.tune else "test"]
    columns = multi30k.text(stem, "en"), multi30k.text(stem, "de"), multi30k.photo_list(stem)
    rows = [
        (*pair, photo) for *pair, name in zip(*map(read_lines, columns), strict=True) if (photo := multi30k.photo(name))
    ]
    sources, references, photos = map(list, zip(*rows, strict=True))
    ordinary, dejavu = Captions(translator, sources, photos), DejaVu(translator, args.dejavu, args.tune)

    def report(name: str, ambiguous: Sequence[str], captions: Sequence[str]) -> None:
        ours, theirs = ([translator.for_scoring(line) for line in lines] for lines in (captions, references))
        score = bleu(ours, theirs, "de")
        changed = sum(map(str.__ne__, captions, ordinary.plain))
        print(f"{name}: {shares(dejavu.verdicts(ambiguous))}. BLEU {score:.2f}, {changed} changed.", flush=True)

    print(f"{len(dejavu.items)} ambiguous sentences, and {len(rows)} captions.")
    report("No photo", dejavu.captions.plain, ordinary.plain)
    if args.tune:
        for *limits, weight in itertools.product((-12, -9, -6), (2, 4), (1, 3), (0.1, 0.25)):
            translator.pipeline.steering.choosers[0].thresholds = Thresholds(*map(float, limits))
            report(f"{limits}, weight {weight}", dejavu.captions.with_photos(weight), ordinary.with_photos(weight))
    else:
        report("Their photos", dejavu.captions.with_photos(MODEL_WEIGHT), ordinary.with_photos(MODEL_WEIGHT))
        swapped = dejavu.captions.with_photos(MODEL_WEIGHT, [place ^ 1 for place in range(len(dejavu.items))])
        print(f"The other meaning's photo: {shares(dejavu.verdicts(swapped))}.")


if __name__ == "__main__":
    main()
