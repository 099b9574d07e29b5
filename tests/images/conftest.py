import pytest


@pytest.fixture(scope="session")
def keras_weights(resnet_weights):
    """The same weights in Keras's present format."""
    return str(resnet_weights.with_name("resnet50.weights.h5"))
