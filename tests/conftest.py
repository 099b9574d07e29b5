import os
from pathlib import Path

import pytest
from hypothesis import settings

from mmnmt_tf.runtime import start_tensorflow

start_tensorflow()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMNMT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def multi30k():
    if not os.environ.get("MMNMT_DATA"):
        pytest.skip("needs Multi30K: set MMNMT_DATA to its folder")
    return Path(os.environ["MMNMT_DATA"]).resolve()
