"""`mmnmt_tf.train` under Keras's stock callbacks."""

import csv
import json
import logging
import os
import signal
import subprocess
import sys

import keras
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mmnmt_tf
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training import cluster
from mmnmt_tf.training.resuming import stored_progress
from tests.corpora import ENGLISH, GERMAN, photos_of, write_corpus
from tests.training.test_resuming import records


def test_stock_callbacks_act_and_the_run_that_they_stop_is_finished(tmp_path, capsys):
    config, run = write_corpus(tmp_path), tmp_path / "run"
    watched = {"monitor": "val_bleu", "mode": "max"}
    callbacks = [
        keras.callbacks.EarlyStopping(**watched, patience=3, restore_best_weights=True),
        keras.callbacks.ReduceLROnPlateau(**watched, patience=2, factor=0.5),
        keras.callbacks.CSVLogger(tmp_path / "epochs.csv"),
        keras.callbacks.TensorBoard(tmp_path / "board"),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", **watched, save_best_only=True),
    ]
    overrides = ["train.max_steps=null", "train.validate_every=20"]
    mmnmt_tf.runtime.show_progress()
    report = mmnmt_tf.train(config, out=run, overrides=overrides, callbacks=callbacks)
    assert (report["stopped_by"], report["steps"]) == ("callback", report["best_steps"][0] + 60)
    assert report["test"]["bleu"] == pytest.approx(100) and report == json.loads((run / "report.json").read_bytes())
    printed = capsys.readouterr().err
    assert all(part in printed for part in ["tokenising 8 pairs", "Training on the CPU", "→ ein hund rennt ."])

    epochs, own = list(csv.DictReader((tmp_path / "epochs.csv").read_text().splitlines())), records(run)
    assert [float(epoch["val_bleu"]) for epoch in epochs] == [each["val_bleu"] for each in own if "val_bleu" in each]
    losses = [each["loss"] for each in own if "loss" in each]  # ten for each epoch, of equal numbers of tokens
    assert float(epochs[1]["loss"]) == pytest.approx(sum(losses[10:20]) / 10)
    rates = [each["learning_rate"] for each in own if "loss" in each]
    assert rates[-1] == pytest.approx(rates[-11] / 2) and rates[0] == 0.02
    assert len(EventAccumulator(str(tmp_path / "board/train")).Reload().Tensors("epoch_loss")) == len(epochs)
    assert len(EventAccumulator(str(run / "tensorboard")).Reload().Tensors("val_bleu")) == len(epochs)

    translator, saved = mmnmt_tf.Translator.load(run), keras.saving.load_model(tmp_path / "best.keras")
    expected = -sum(total for total, _ in translator.score(ENGLISH, GERMAN)) / len(ENGLISH)
    assert saved.evaluate(translator.encode(ENGLISH, GERMAN), verbose=0) == pytest.approx(expected, rel=1e-3)
    assert mmnmt_tf.train(config, out=run, overrides=overrides) == report


@pytest.mark.slow
def test_after_ctrl_c_inside_an_epoch_the_epochs_the_patience_and_the_rate_go_on(tmp_path):
    config, run, epochs = write_corpus(tmp_path), RunFolder(tmp_path / "run"), []
    # Nothing is learnt at this rate, so the first validation stays the best.
    overrides = ["train.learning_rate=1e-9", "train.validate_every=4", "train.patience=12"]
    listing = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda epoch, logs: epochs.append((epoch, logs["learning_rate"]))
    )
    steps = iter(range(1, 99))
    interrupting = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: next(steps) == 10 and os.kill(os.getpid(), signal.SIGINT)
    )
    lowering = keras.callbacks.ReduceLROnPlateau("val_bleu", mode="max", patience=1, factor=0.25)
    with pytest.raises(KeyboardInterrupt):
        mmnmt_tf.train(config, out=run.path, overrides=overrides, callbacks=[listing, interrupting, lowering])
    assert stored_progress(run).step == 10
    report = mmnmt_tf.train(config, out=run.path, overrides=overrides, callbacks=[listing])
    assert (report["stopped_by"], report["steps"]) == ("patience", 16)
    assert epochs == [(epoch, pytest.approx(rate * 1e-9, abs=1e-13)) for epoch, rate in enumerate([1, 1, 0.25, 0.25])]


@pytest.mark.slow
def test_a_multimodal_model_evaluates_on_photos(photo_run):
    translator, photos = mmnmt_tf.Translator.load(photo_run), photos_of(photo_run.parent)
    translator.model.compile(metrics=["sparse_categorical_accuracy"])
    found = translator.model.evaluate(translator.encode(ENGLISH, GERMAN, photos), verbose=0, return_dict=True)
    assert found["sparse_categorical_accuracy"] == 1


@pytest.mark.parametrize(("visible", "warns"), [(None, True), ("-1", False)])
def test_a_card_that_tensorflow_cannot_use_draws_a_warning(visible, warns, tmp_path, monkeypatch):
    (tmp_path / "nvidia0").touch()
    warnings = []
    monkeypatch.setattr(cluster, "_NVIDIA_DEVICES", tmp_path)
    monkeypatch.setattr(cluster.tf.config, "list_physical_devices", lambda kind: [])
    monkeypatch.setattr(logging.getLogger(cluster.__name__), "warning", warnings.append)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "0")
    cluster.Cluster("none")
    assert any(".[gpu]" in warning for warning in warnings) == warns


def test_each_gpu_grows_its_memory(monkeypatch):
    calls = []
    monkeypatch.setattr(cluster.tf.config, "list_physical_devices", lambda kind: ["first", "second"])
    monkeypatch.setattr(cluster.tf.config.experimental, "set_memory_growth", lambda *call: calls.append(call))
    cluster.Cluster("none")
    assert calls == [("first", True), ("second", True)]


@pytest.mark.slow
@pytest.mark.parametrize("statement", ["from mmnmt_tf import train", "from mmnmt_tf.layers import PreAttention"])
def test_importing_selects_the_backend(statement):
    code = f"{statement}; import keras; assert keras.config.backend() == 'tensorflow'"
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"KERAS_BACKEND": "jax"}, check=True, timeout=120)
