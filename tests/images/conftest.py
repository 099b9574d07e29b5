import pytest

from tests.images.fixtures import random_resnet_weights


@pytest.fixture(scope="session")
def keras_weights(tmp_path_factory):
    return str(random_resnet_weights(tmp_path_factory.mktemp("weights")))
