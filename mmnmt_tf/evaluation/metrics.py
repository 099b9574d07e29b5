"""BLEU, chrF, TER and METEOR, all on lower-cased Moses tokens."""

from collections.abc import Sequence
from functools import cache
from statistics import fmean
from types import SimpleNamespace
from typing import Any

from sacrebleu.metrics import BLEU, CHRF, TER

_STEMMERS = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}


def bleu_metric() -> BLEU:
    return BLEU(tokenize="none", force=True)


def bleu(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    return bleu_metric().corpus_score(hypotheses, [references]).score


def meteor(hypotheses: Sequence[str], references: Sequence[str], language: str) -> float:
    """nltk's METEOR with Meteor 1.5's German parameters, on exact and stem matches: not the paper's METEOR."""
    # Importing nltk takes a second, which validation by BLEU should not pay.
    from nltk.stem.snowball import SnowballStemmer
    from nltk.translate.meteor_score import single_meteor_score

    stem = SnowballStemmer(_STEMMERS[language]).stem if language in _STEMMERS else str
    matching = {"stemmer": SimpleNamespace(stem=cache(stem)), "wordnet": SimpleNamespace(synsets=lambda word: [])}
    return 100 * fmean(
        single_meteor_score(reference.split(), hypothesis.split(), alpha=0.95, beta=1, gamma=0.55, **matching)
        for hypothesis, reference in zip(hypotheses, references, strict=True)
    )


def all_scores(hypotheses: Sequence[str], references: Sequence[str], language: str) -> dict[str, Any]:
    metrics = {"bleu": bleu_metric(), "chrf": CHRF(), "ter": TER()}
    results = {name: metric.corpus_score(hypotheses, [references]) for name, metric in metrics.items()}
    stems = f"Snowball {_STEMMERS[language]} stems" if language in _STEMMERS else "no stems"
    return {
        **{name: result.score for name, result in results.items()},
        "meteor": meteor(hypotheses, references, language),
        "sentences": len(references),
        "hypothesis_length": sum(len(line.split()) for line in hypotheses),
        "reference_length": sum(len(line.split()) for line in references),
        "signatures": {
            **{name: str(metric.get_signature()) for name, metric in metrics.items()},
            "meteor": f"nltk, {stems}, no WordNet, alpha 0.95, beta 1, gamma 0.55; not the paper's METEOR",
        },
    }


def describe(scores: dict[str, Any]) -> str:
    return "BLEU {bleu:.2f}  chrF {chrf:.2f}  TER {ter:.2f}  METEOR {meteor:.2f}  ({sentences:,} sentences)".format(
        **scores
    )
