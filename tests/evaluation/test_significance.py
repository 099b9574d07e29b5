import itertools
import json

import numpy as np
import pytest

from mmnmt_tf.evaluation.significance import share, sign_flip_p
from tests.corpora import GERMAN, output, write_lines


def test_sign_flip_test_against_all_flips():
    gains = np.array([0.9, -0.4, 1.3, 0.2, 0.5, -0.35, 0.8, 0.1, -0.65])
    exact = np.mean([np.dot(signs, gains) >= gains.sum() - 1e-9 for signs in itertools.product([1, -1], repeat=9)])
    assert sign_flip_p(gains) == pytest.approx(exact, abs=0.012) and sign_flip_p(np.zeros(9)) == 1


def test_interval_ends_are_where_the_score_test_turns():
    for end in share(30, 80)["interval"]:
        assert abs(30 / 80 - end) / np.sqrt(end * (1 - end) / 80) == pytest.approx(1.96, abs=1e-3)


def test_compare(tmp_path):
    references = GERMAN * 5
    poor = [line.replace(" ", " der ", 1) for line in references]
    files = {"poor": poor, "copy": poor, "close": [references[0], *poor[1:]], "good": references}
    paths = [write_lines(tmp_path / name, lines) for name, lines in files.items()]
    rows = json.loads(output("compare", *paths, "--ref", paths[-1], "--json"))
    baseline, copy, close, good = (row["bleu"]["p"] for row in rows)
    assert baseline is None and copy == 1 and close > 0.05 > good
    assert "100.00 ± 0.00 (p = 0.001)" in output("compare", *paths, "--ref", paths[-1])
