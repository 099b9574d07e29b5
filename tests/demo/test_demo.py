import re

import pytest
from PIL import Image

from tests.corpora import output


@pytest.mark.slow
def test_the_demos_model_reads_colours_from_its_picture(tmp_path):
    """It downloads the ResNet's weights."""
    shares = re.search(r"(\d+)% with the right picture, (\d+)% with a wrong one", output("demo", "--out", tmp_path))
    assert int(shares[1]) >= 90 and int(shares[2]) <= 40
    assert Image.open(tmp_path / "attention.png").format == "PNG"
