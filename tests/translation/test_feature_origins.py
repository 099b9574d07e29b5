"""A run that knows which weights made its features takes only files that the same weights made."""

import json
import shutil

import numpy as np
import pytest

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.encoders import weights_fingerprint
from mmnmt_tf.images.spec import Origin
from mmnmt_tf.images.store import FeatureStore, origin_note
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.loading import load_run
from mmnmt_tf.translation.photo_inputs import PhotoInputs
from tests.corpora import features


@pytest.fixture(scope="module", params=["trained on photos", "trained on features whose weights the user named"])
def inputs(request, photo_run, tmp_path_factory):
    run = RunFolder(shutil.copytree(photo_run, tmp_path_factory.mktemp("origins") / "run"))
    if "named" in request.param:
        run.manifest_file.write_text(json.dumps(run.manifest() | {"image_weights": None}))
    return PhotoInputs([load_run(run)])


def saved(folder, origin=None):
    np.save(path := folder / "maps.npy", features(1))
    path.write_bytes(path.read_bytes() + (origin_note(origin) if origin else b""))
    return path


def test_a_file_that_names_no_weights_needs_the_users_word(inputs, resnet_weights, tmp_path):
    path, other = saved(tmp_path), tmp_path / "other.h5"
    other.write_text("other weights")
    with pytest.raises(InputError, match=r"does not say which weights made it.*--features-weights .*resnet\.h5"):
        inputs.features(FeatureStore(path))
    with pytest.raises(InputError, match=r"made by the weights .*other\.h5"):
        inputs.features(FeatureStore(path, weights=str(other)))
    inputs.features(FeatureStore(path, weights=str(resnet_weights)).part([0]))
    inputs.features(np.load(path))  # an array cannot say, so it is trusted


def test_a_files_own_note_decides(inputs, resnet_weights, tmp_path):
    inputs.features(FeatureStore(saved(tmp_path, Origin("notop.h5", weights_fingerprint(str(resnet_weights))))))
    for named in (None, str(resnet_weights)):
        with pytest.raises(InputError, match="made by the weights imagenet"):
            inputs.features(FeatureStore(saved(tmp_path, Origin("imagenet", "0" * 24)), weights=named))
