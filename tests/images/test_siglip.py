import numpy as np
import pytest

from mmnmt_tf.images.encoders import weights_fingerprint
from mmnmt_tf.images.extractor import Extractor

WEIGHTS = "google/siglip-base-patch16-224"


@pytest.mark.slow
@pytest.mark.parametrize(("weights", "output"), [(WEIGHTS, "maps"), (f"{WEIGHTS}:pooled", "pooled")])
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
