"""A batch that runs in two halves makes the same step as the whole batch."""

import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.config import load_config
from mmnmt_tf.training.microbatches import in_microbatches
from mmnmt_tf.training.step import TrainStep
from tests.model.tiny import TINY_TRANSFORMER, tiny_batch, tiny_model


@pytest.mark.parametrize(
    ("name", "settings", "lengths"),
    [
        ("pre_attention_sum", TINY_TRANSFORMER, [2, 4, 3]),
        pytest.param("pre_attention_sum", TINY_TRANSFORMER, [2, 0, 0], marks=pytest.mark.slow, id="an empty half"),
        pytest.param("pre_attention", "", [2, 0, 0], marks=pytest.mark.slow, id="recurrent"),
    ],
)
def test_halves_make_the_step_of_the_whole_batch(name, settings, lengths):
    def step(halves):
        config, model = tiny_model(name, f"{settings} model.dropout=0.3")
        model.predictor.bias.regularizer = keras.regularizers.L2(0.5)
        model.predictor.bias.assign(np.ones(model.predictor.bias.shape))
        batch = tiny_batch(config)._replace(target_lengths=tf.constant(lengths))
        train = TrainStep(model, keras.optimizers.SGD(1.0), use_xla=False, microbatches=halves)
        sums = tf.function(train.__call__, autograph=False)(batch)
        return [sums["loss_sum"], sums["tokens"], sums["added_loss"], *model.get_weights()]

    for ours, whole in zip(step(halves=True), step(halves=False), strict=True):
        np.testing.assert_allclose(ours, whole, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "wanted"),
    [
        ("model.architecture=transformer train.batch_tokens=4096", True),
        ("model.architecture=transformer train.batch_tokens=4096 train.distribute=mirrored", False),
        ("train.batch_tokens=4096", False),
        ("model.fusion=product model.pre_attention=mcb", True),
        ("model.fusion=mcb model.pre_attention=mcb", False),
        ("model.fusion=product model.pre_attention=mcb train.batch_size=1", False),
    ],
)
def test_which_models_halve_their_batches(settings, wanted):
    assert in_microbatches(load_config("text_only", settings.split())) is wanted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "wanted"),
    [
        ("", "1"),
        ("os.cpu_count = lambda: 8", "None"),
        ("os.environ['TF_NUM_INTRAOP_THREADS'] = '3'", "3"),
        ("import tensorflow", "None"),
    ],
)
def test_a_program_keeps_its_own_threads(monkeypatch, before, wanted):
    monkeypatch.delenv("TF_NUM_INTRAOP_THREADS", raising=False)  # conftest.py may have set it
    start = "from mmnmt_tf.runtime import start_tensorflow; start_tensorflow(two_batches=True)"
    script = f"import os\nos.cpu_count = lambda: 2\n{before}\n{start}\nprint(os.environ.get('TF_NUM_INTRAOP_THREADS'))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300, check=True)
    assert done.stdout.strip() == wanted
