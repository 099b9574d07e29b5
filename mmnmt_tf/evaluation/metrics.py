"""BLEU, chrF, TER and METEOR, on lower-cased Moses tokens unless a name says otherwise."""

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
# These are written without spaces, so Moses leaves whole phrases as one token. Each gets a tokeniser of sacrebleu's.
_UNSPACED = {"zh": "zh", "yue": "zh"} | dict.fromkeys(("ja", "th", "lo", "km", "my", "bo"), "char")


def bleu_metric(language: str) -> BLEU:
    return BLEU(lowercase=True, tokenize=_UNSPACED.get(language, "none"), force=True)


def chrf_metric() -> CHRF:
    return CHRF(lowercase=True)


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str) -> float:
    return bleu_metric(language).corpus_score(hypotheses, [references]).score


def meteor(hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str) -> float:
    """nltk's METEOR with Meteor 1.5's German parameters, on exact and stem matches: not the paper's METEOR."""
    # Importing nltk takes a second, which validation by BLEU should not pay.
    from nltk.stem.snowball import SnowballStemmer
    from nltk.translate.meteor_score import meteor_score

    stem = SnowballStemmer(_STEMMERS[language]).stem if language in _STEMMERS else str
    matching = {"stemmer": SimpleNamespace(stem=cache(stem)), "wordnet": SimpleNamespace(synsets=lambda word: [])}
    return 100 * fmean(
        meteor_score([line.split() for line in lines], hypothesis.split(), alpha=0.95, beta=1, gamma=0.55, **matching)
        for hypothesis, *lines in zip(hypotheses, *references, strict=True)
    )


def all_scores(hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str) -> dict[str, Any]:
    """`references` holds one or more whole sets of them."""
    by_bleu = bleu_metric(language)
    metrics = {"bleu": by_bleu, "chrf": chrf_metric(), "ter": TER()}
    # TER and METEOR count the words that BLEU counts. chrF ignores spaces.
    hypotheses, *references = ([by_bleu.tokenizer(line) for line in lines] for lines in (hypotheses, *references))
    results: dict[str, Any] = {name: metric.corpus_score(hypotheses, references) for name, metric in metrics.items()}
    stems = f"Snowball {_STEMMERS[language]} stems" if language in _STEMMERS else "no stems"
    return {
        **{name: result.score for name, result in results.items()},
        "meteor": meteor(hypotheses, references, language),
        "sentences": len(hypotheses),
        "hypothesis_length": results["bleu"].sys_len,
        "reference_length": results["bleu"].ref_len,
        "signatures": {
            **{name: str(metric.get_signature()) for name, metric in metrics.items()},
            "meteor": f"nltk, {stems}, no WordNet, alpha 0.95, beta 1, gamma 0.55; not the paper's METEOR",
        },
    }


def cased_scores(hypotheses: Sequence[str], references: Sequence[Sequence[str]], language: str) -> dict[str, Any]:
    """On raw text, with sacreBLEU's own tokeniser."""
    unspaced = language in _UNSPACED
    metrics = {
        "bleu": BLEU(tokenize=_UNSPACED.get(language, "13a"), force=True),
        "chrf": CHRF(),
        "ter": TER(case_sensitive=True, normalized=unspaced, asian_support=unspaced),
    }
    results: dict[str, Any] = {name: metric.corpus_score(hypotheses, references) for name, metric in metrics.items()}
    return {
        **{name: result.score for name, result in results.items()},
        "hypothesis_length": results["bleu"].sys_len,
        "reference_length": results["bleu"].ref_len,
        "signatures": {name: str(metric.get_signature()) for name, metric in metrics.items()},
    }


def describe(scores: dict[str, Any]) -> str:
    return "BLEU {bleu:.2f}  chrF {chrf:.2f}  TER {ter:.2f}  METEOR {meteor:.2f}  ({sentences:,} sentences)".format(
        **scores
    )
