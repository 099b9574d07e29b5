import gc
import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from mmnmt_tf.runtime import start_tensorflow

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core's worth, and more threads only wait for each other
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
start_tensorflow()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "multi30k" in item.fixturenames:
            item.add_marker("data")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMNMT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def resnets_loaded_once():
    """Loading one takes seconds, so a file of the same name and bytes gives the same network again."""
    from mmnmt_tf.images import encoders

    load, loaded = encoders.load_resnet, {}

    def remembering(weights):
        key = Path(weights).name, encoders.weights_fingerprint(weights)
        if key not in loaded:
            loaded[key] = load(weights)
        return loaded[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoders, "load_resnet", remembering)
        yield


@pytest.fixture(autouse=True)
def free_graphs():
    """Freeing a traced function takes longer the more of them are alive, so they must not pile up."""
    gc.freeze()  # so that only this test's objects are searched
    yield
    gc.collect()


@pytest.fixture(scope="session")
def multi30k():
    if not os.environ.get("MMNMT_DATA"):
        pytest.skip("needs Multi30K: set MMNMT_DATA to its folder")
    return Path(os.environ["MMNMT_DATA"]).resolve()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Makes a folder once, for all of pytest-xdist's workers, and for all runs with the same MMNMT_TEST_FIXTURES."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    root = Path(os.environ.get("MMNMT_TEST_FIXTURES", root)).resolve()

    def made(name, make):
        folder = root / f"shared-{name}"
        with FileLock(root / f"{name}.lock"):
            if not (folder / "made").exists():
                folder.mkdir(exist_ok=True)
                make(folder)
                (folder / "made").touch()
        return folder

    return made


@pytest.fixture(scope="session")
def resnet_weights(shared):
    """Random ones, in the older format that Keras's own ImageNet file has."""
    import h5py
    import keras
    from keras.src.legacy.saving.legacy_h5_format import save_weights_to_hdf5_group

    from tests.images.fixtures import random_resnet_weights

    def make(folder):
        network = keras.applications.ResNet50(include_top=False, weights=str(random_resnet_weights(folder)))
        with h5py.File(folder / "notop.h5", "w") as file:
            save_weights_to_hdf5_group(file, network)

    return shared("resnet", make) / "notop.h5"


def trained_run(shared, name, row, settings="", photos=False):
    from tests.corpora import train, write_corpus

    return shared(name, lambda folder: train(write_corpus(folder, row, photos), folder / "run", settings)) / "run"


@pytest.fixture(scope="session")
def text_run(shared):
    """Like the runs below, it knows its corpus by heart. That corpus stands beside it. Tests must change neither."""
    return trained_run(shared, "text", "text_only")


@pytest.fixture(scope="session")
def photo_run(shared, resnet_weights):
    return trained_run(shared, "photo", "pre_attention", f"images.weights={resnet_weights}", photos=True)


@pytest.fixture(scope="session")
def masked_run(shared, resnet_weights):
    """Cased subwords, tied embeddings, and no photo for the first two sentences."""
    from tests.corpora import photos_of, train, write_corpus

    def make(folder):
        config = write_corpus(folder, "attention_mcb", photos=True)
        for photo in photos_of(folder)[:2]:
            photo.unlink()
        text = "text.subwords=bpe text.subword_size=220 text.joint=true text.lowercase=false model.tie_embeddings=all"
        images = f"data.missing_images=mask images.weights={resnet_weights}"
        schedule = "model.embedding_size=48 train.max_steps=300 train.learning_rate=1e-2 train.validate_every=100"
        train(config, folder / "run", f"{text} {images} {schedule}")

    return shared("masked", make) / "run"
