import shutil

import numpy as np

from mmnmt_tf import Translator
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import (
    ENGLISH,
    output,
    photos_of,
    refusal,
)


def test_averaging(photo_run, text_run, tmp_path):
    first, other = RunFolder(photo_run), RunFolder(shutil.copytree(photo_run, tmp_path / "other"))
    weights, mean = first.read_arrays(first.model_file), RunFolder(tmp_path / "mean")
    other.write_arrays(other.model_file, weights | {"predictor/bias": weights["predictor/bias"] + 2})
    output("average", first, other, "--out", mean)
    for name, array in mean.read_arrays(mean.model_file).items():
        np.testing.assert_allclose(array, weights[name] + (name == "predictor/bias"), atol=1e-6)
    assert Translator.load(mean.path).translate(ENGLISH[:1], photos_of(photo_run.parent)[:1]) == ["ein hund rennt."]

    hashes = "visual/pre_attention/fusion/pooling/hashes/0"
    other.write_arrays(other.model_file, weights | {hashes: weights[hashes][::-1].copy()})
    assert "different MCB hashes" in refusal("average", first, other, "--out", tmp_path / "no")
    assert "differ in model.fusion" in refusal("average", first, text_run, "--out", tmp_path / "no")
    assert "not empty" in refusal("average", first, first, "--out", other)
