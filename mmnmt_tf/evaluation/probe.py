"""Does a run use its picture? Compares the right photos with shuffled ones."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mmnmt_tf.data.corpus import Split
from mmnmt_tf.data.line_features import LineFeatures
from mmnmt_tf.errors import InputError
from mmnmt_tf.evaluation.gaps import gap_accuracy
from mmnmt_tf.evaluation.metrics import bleu
from mmnmt_tf.evaluation.significance import share, sign_flip_p
from mmnmt_tf.text.codecs import Words
from mmnmt_tf.text.vocabularies import Vocabularies
from mmnmt_tf.translation.translator import Translator

log = logging.getLogger(__name__)

_SIGNIFICANT = 0.05
_ROUNDING = 1e-4  # smaller changes of a sentence's log-probability are float32's, not the picture's


class _Measures(NamedTuple):
    bleu: float
    log_probs: np.ndarray  # of each reference
    tokens: int
    hits: list[bool]  # for each hidden word in the references, whether it ranked first


def probe(translator: Translator, splits: Sequence[Split], shuffles: int, beam: int) -> dict[str, Any]:
    if any(len(split.source) < 2 for split in splits):
        raise InputError("A split has only one sentence with a photo, so there is nothing to shuffle.")
    features = [translator.photo_inputs.of_split(split) for split in splits]
    generator = np.random.default_rng(0)
    right, wrong = _measure(translator, splits, features, beam), []
    for number in range(1, shuffles + 1):
        log.info(f"Shuffle {number} of {shuffles}.")
        shuffled = [each._replace(rows=each.rows[derangement(len(each.rows), generator)]) for each in features]
        wrong.append(_measure(translator, splits, shuffled, beam))

    gains = right.log_probs - np.mean([each.log_probs for each in wrong], axis=0)
    p = sign_flip_p(np.where(np.abs(gains) < _ROUNDING, 0, gains))
    result: dict[str, Any] = {
        "sentences": len(gains),
        "beam": beam,
        "bleu": {"right": right.bleu, "shuffled": [each.bleu for each in wrong]},
        "log_probability_per_token": {
            "right": right.log_probs.sum() / right.tokens,
            "shuffled": [each.log_probs.sum() / each.tokens for each in wrong],
        },
        "p": p,
        "uses_picture": p < _SIGNIFICANT,
    }
    if right.hits:
        shuffled_hits = float(np.mean([sum(each.hits) for each in wrong]))
        result["hidden_words"] = {
            "right": share(sum(right.hits), len(right.hits)),
            "shuffled": share(shuffled_hits, len(right.hits)),
        }
    if gaps := gap_accuracy(translator, splits, {"right": features, "shuffled": shuffled}, beam):
        result["gaps"] = gaps
    return result | {"verdict": _verdict(p, right.bleu - float(np.mean(result["bleu"]["shuffled"])), bool(gains.any()))}


def derangement(count: int, generator: np.random.Generator) -> np.ndarray:
    """A shuffle that leaves nothing in its place."""
    order, result = generator.permutation(count), np.empty(count, int)
    result[order] = np.roll(order, 1)
    return result


def _verdict(p: float, bleu_gain: float, any_change: bool) -> str:
    if p < _SIGNIFICANT:
        return (
            f"This run uses its picture: the right photo makes the references more likely (p = {p:.2g}) "
            f"and changes BLEU by {bleu_gain:+.2f}."
        )
    if not any_change:
        return "This run does not use its picture: other photos change nothing."
    return f"This run does not use its picture measurably: the right photo is no better than a wrong one (p = {p:.2g})."


def _measure(translator: Translator, splits: Sequence[Split], features: Sequence[LineFeatures], beam: int) -> _Measures:
    hidden = HiddenWords(translator.pipeline.vocabularies)
    translations, references, log_probs, tokens, hits = [], [], [], 0, []
    for split, shown in zip(splits, features, strict=True):
        for place, found in translator.search_lines(split.source, shown, beam=beam):
            translations.append(translator.for_scoring(found[0].text))
            references.append(split.references[place])
        totals = np.zeros(len(split.source))
        for place, ids, rows in translator.force_lines(split.source, split.target, shown):
            totals[place] = rows[np.arange(len(ids)), ids].sum(dtype=np.float64)
            tokens += len(ids)
            hits += hidden.hits(split.source[place], ids, rows)
        log_probs.append(totals)
    return _Measures(
        bleu(translations, references, translator.pipeline.config.data.target_language),
        np.concatenate(log_probs),
        tokens,
        hits,
    )


class HiddenWords:
    """Ranks the hidden words against each other, each by the summed probability of its target forms."""

    def __init__(self, vocabularies: Vocabularies) -> None:
        # Subword pieces could match a form by accident, so only whole words are ranked.
        whole = vocabularies.target.labels if isinstance(vocabularies.target, Words) else [""]
        labels = np.array([label.lower() for label in whole])
        self._ids = {word: np.flatnonzero(np.isin(labels, forms)) for word, forms in vocabularies.hidden.items()}

    def hits(self, source: str, target: np.ndarray, log_probs: np.ndarray) -> list[bool]:
        """One entry for each target token that is a form of a word hidden in `source`."""
        hidden_here = [self._ids[word] for word in sorted(set(source.lower().split()) & self._ids.keys())]
        hits = []
        for token, row in zip(target, log_probs, strict=True):
            if any(token in ids for ids in hidden_here):
                sums = {word: np.exp(row[ids]).sum() for word, ids in self._ids.items()}
                hits.append(bool(token in self._ids[max(sums, key=sums.__getitem__)]))
        return hits
