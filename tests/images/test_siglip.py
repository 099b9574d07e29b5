from contextlib import nullcontext

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy

from mmnmt_tf.images.encoders import load_encoder, weights_fingerprint
from mmnmt_tf.images.extractor import Extractor
from mmnmt_tf.runtime import without_graphs
from tests.images import oracles
from tests.images.fixtures import picture

WEIGHTS = "google/siglip-base-patch16-224"
OUTPUTS = [(WEIGHTS, "maps"), (f"{WEIGHTS}:pooled", "pooled")]
PIXELS = np.float32([picture(seed, 224, 224) for seed in range(2)])


@pytest.fixture(scope="module")
def small_tower(tmp_path_factory):
    """Its file, which also holds a text tower as the real one does, and the oracle's outputs for each photo."""
    weights, file = oracles.random_siglip(), tmp_path_factory.mktemp("siglip") / "model.safetensors"
    text_tower = {"text_model.encoder.layers.0.layer_norm1.weight": np.ones(3, np.float32)}
    safetensors.numpy.save_file({f"vision_model.{name}": weights[name] for name in weights} | text_tower, file)
    return file, [oracles.siglip(weights, photo) for photo in PIXELS]


@pytest.mark.parametrize("mode", [nullcontext, without_graphs])
@pytest.mark.parametrize(("weights", "output"), OUTPUTS)
def test_a_small_random_tower_gives_the_oracles_features(small_tower, weights, output, mode, monkeypatch):
    file, outputs = small_tower
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, revision: str(file))
    with mode():
        found = load_encoder(weights).forward(PIXELS)
    np.testing.assert_allclose(found, [each[output] for each in outputs], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("weights", "output"), OUTPUTS)
def test_it_gives_the_features_of_the_transformers_library(multi30k, weights, output):
    """It downloads 813 MB."""
    path = multi30k.parent / "reference" / "siglip.npz"
    if not path.exists():
        pytest.skip(f"needs {path}")
    reference = np.load(path)
    found = Extractor(weights).features([multi30k / "images" / name for name in reference["names"]])
    expected = np.float32(reference[output])
    assert np.linalg.norm(found.reshape(expected.shape) - expected) < 0.01 * np.linalg.norm(expected)
    assert weights_fingerprint(WEIGHTS) != weights_fingerprint(f"{WEIGHTS}:pooled")
