"""Could a difference be luck?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.significance import PairedTest

from mmnmt_tf.evaluation.metrics import bleu_metric, chrf_metric

_FLIPS = 9999
_Z_95 = 1.959964


def paired_bootstrap(
    systems: Sequence[tuple[str, Sequence[str]]], references: Sequence[Sequence[str]], language: str, samples: int
) -> list[dict[str, Any]]:
    """BLEU and chrF of each system, with a 95% interval's half-width and a p-value against the first."""
    metrics = {"bleu": bleu_metric(language), "chrf": chrf_metric()}
    _, table = PairedTest(list(systems), metrics, references, test_type="bs", n_samples=samples)()
    rows: list[dict[str, Any]] = [{"system": name} for name in table.pop("System")]
    columns: list[Any] = list(table.values())
    for metric, results in zip(metrics, columns, strict=True):
        for row, result in zip(rows, results, strict=True):
            # sacrebleu calls a system significantly different from a copy of itself.
            tied = result.p_value is not None and result.score == results[0].score
            row[metric] = {"score": result.score, "interval": float(result.ci), "p": 1.0 if tied else result.p_value}
    return rows


def sign_flip_p(gains: np.ndarray) -> float:
    """The chance of a mean gain this large if each sentence's gain were as likely to have the other sign."""
    generator = np.random.default_rng(0)
    as_large = sum(gains[generator.random(len(gains)) < 0.5].sum() <= 0 for _ in range(_FLIPS))
    return float(1 + as_large) / (1 + _FLIPS)


def share(right: float, cases: int) -> dict[str, Any]:
    """A proportion with Wilson's 95% interval."""
    p, spread = right / cases, _Z_95**2 / cases
    centre = (p + spread / 2) / (1 + spread)
    half = (spread * p * (1 - p) + spread**2 / 4) ** 0.5 / (1 + spread)
    return {"accuracy": p, "interval": [centre - half, centre + half], "cases": cases}
