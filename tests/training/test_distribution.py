"""Several devices reach the weights of one, with dropout, clipping and batches that do not divide evenly."""

import json
import os
import signal
import socket

import pytest

from tests.corpora import refusal, small_features, train, train_arguments, write_corpus
from tests.processes import assert_same_state, finish, start, wait_until

# Eight sentences make batches of five and three. AdaGrad, unlike Adam, does not hide a wrongly scaled gradient.
SETTINGS = (
    "train.batch_size=5 model.dropout=0.3 train.clip_norm=0.5 train.optimizer=adagrad train.learning_rate=0.3 "
    "train.validate_every=3 train.max_steps=6"
)
TWO_DEVICES = """
import tensorflow as tf
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2)
"""  # noqa: E501


@pytest.fixture(scope="module")
def alone(shared):
    def make(folder):
        train(write_corpus(folder, "attention_product", maps=small_features), folder / "run", SETTINGS)

    return shared("alone", make)


@pytest.mark.slow
def test_two_logical_devices(alone, tmp_path):
    arguments = train_arguments(alone / "own.yaml", tmp_path, f"{SETTINGS} train.distribute=mirrored train.xla=true")
    code, _, stderr = finish(start(*arguments, before=TWO_DEVICES))
    assert code == 0 and "on 2 devices" in stderr, stderr
    assert_same_state(tmp_path, alone / "run", tolerance=2e-5)


@pytest.mark.slow
def test_two_workers_of_which_only_the_chief_writes(alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    workers = [
        start(
            *train_arguments(alone / "own.yaml", tmp_path / str(index), f"{SETTINGS} train.distribute=multi_worker"),
            env=os.environ
            | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})},
        )
        for index in range(2)
    ]
    try:
        chief, other = map(finish, workers)
    finally:
        for worker in workers:
            worker.kill()
    assert chief[0] == other[0] == 0, (chief, other)
    assert "on 2 devices" in chief[2] and not other[1] and not (tmp_path / "1").exists()
    assert_same_state(tmp_path / "0", alone / "run", tolerance=2e-5)


@pytest.mark.slow
def test_a_worker_that_waits_for_the_others_obeys_sigterm(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = [each.getsockname()[1] for each in (first, second)]
    setting = {"cluster": {"worker": [f"127.0.0.1:{port}" for port in ports]}, "task": {"type": "worker", "index": 0}}
    arguments = train_arguments(write_corpus(tmp_path), tmp_path / "run", "train.distribute=multi_worker")
    worker = start(*arguments, env=os.environ | {"TF_CONFIG": json.dumps(setting)})

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports[0])) == 0

    wait_until(listening, worker)
    worker.terminate()
    assert finish(worker)[0] == 128 + signal.SIGTERM


@pytest.mark.slow
def test_sigterm_works_between_the_strategy_and_the_first_step(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        setting = {
            "cluster": {"worker": [f"127.0.0.1:{free.getsockname()[1]}"]},
            "task": {"type": "worker", "index": 0},
        }
    arguments = train_arguments(write_corpus(tmp_path), tmp_path / "run", "train.distribute=multi_worker")
    signalling = "import signal; from mmnmt_tf.training import trainer\n"
    signalling += "trainer.model_to_train = lambda *_: signal.raise_signal(signal.SIGTERM)"
    worker = start(*arguments, before=signalling, env=os.environ | {"TF_CONFIG": json.dumps(setting)})
    assert finish(worker)[0] == 128 + signal.SIGTERM


def test_multi_worker_needs_tf_config(tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    arguments = train_arguments(write_corpus(tmp_path), tmp_path / "run", "train.distribute=multi_worker")
    assert "TF_CONFIG" in refusal(*arguments)
