"""Nothing is lost, and a resumed run is the run that was never stopped."""

import json
import re
import shutil
import signal

import keras
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mmnmt_tf
from mmnmt_tf import Translator
from mmnmt_tf.config import loader
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training.resuming import stored_progress
from tests.corpora import (
    ENGLISH,
    GERMAN,
    output,
    refusal,
    small_features,
    train,
    train_arguments,
    write_corpus,
    write_lines,
)
from tests.images.fixtures import picture
from tests.processes import assert_same_state, contents, finish, start, wait_until
from tests.rows import TRANSFORMER

NOISY = "model.dropout=0.3 train.batch_size=3 train.validate_every=4 train.log_every=3"


def records(run):
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [{key: value for key, value in record.items() if key != "tokens_per_second"} for record in lines]


def assert_same_run(first, second):
    assert_same_state(first, second)
    assert_same_state(first, second, "model.safetensors")
    assert records(first) == records(second)
    assert (first / "test.de").read_bytes() == (second / "test.de").read_bytes()
    assert stored_progress(RunFolder(first)).validations == stored_progress(RunFolder(second)).validations


@pytest.mark.slow
@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ("pre_attention", "train.xla=true train.batch_size=4"),  # equal batches, since each shape is compiled
        ("attention_sum", f"{TRANSFORMER} model.embedding_size=24 data.missing_images=mask model.photo_dropout=0.3"),
        ("text_only", f"{TRANSFORMER} model.embedding_size=24 train.batch_tokens=60 train.optimizer=muon"),  # by halves
    ],
)
def test_a_copy_taken_inside_an_epoch_goes_on_to_the_same_end(row, settings, tmp_path):
    config, straight, copy = write_corpus(tmp_path, row, maps=small_features), tmp_path / "straight", tmp_path / "copy"

    def copy_at_step_7(batch, logs):
        if stored_progress(RunFolder(straight)).step == 7 and not copy.exists():
            shutil.copytree(straight, copy)

    overrides = f"{NOISY} {settings} train.checkpoint_every=7 train.max_steps=14".split()
    copying = keras.callbacks.LambdaCallback(on_train_batch_begin=copy_at_step_7)
    mmnmt_tf.train(config, out=straight, overrides=overrides, callbacks=[copying])
    output("train", "--resume", copy)
    assert_same_run(copy, straight)


@pytest.mark.slow
def test_n_steps_equal_k_steps_a_restart_and_the_rest(tmp_path):
    config = write_corpus(tmp_path)
    settings = (
        f"{NOISY} text.subwords=unigram text.sampling=0.3 text.joint=true model.tie_embeddings=all model.cell=gru "
        "model.variational_dropout=true model.output=sampled train.optimizer=adadelta train.batch_tokens=60 "
        "train.decay=plateau train.decay_steps=4 train.average_best=2 train.precision=float16 decode.shortlist=9"
    )
    straight = train(config, tmp_path / "straight", f"{settings} train.max_steps=14")
    train(config, tmp_path / "split", f"{settings} train.max_steps=7")
    assert_same_run(train(config, tmp_path / "split", f"{settings} train.max_steps=14"), straight)


@pytest.mark.slow
def test_signals_and_a_full_disk_lose_nothing_and_a_second_process_is_refused(tmp_path):
    config, run = write_corpus(tmp_path), RunFolder(tmp_path / "run")
    settings = f"{NOISY} train.validate_every=50 train.checkpoint_every=10 train.max_steps=200"
    arguments = train_arguments(config, run, settings)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        before = stored_progress(run).step
        process = start(*arguments)
        wait_until(lambda before=before: stored_progress(run).step > before, process)
        process.send_signal(signal.SIGSTOP)  # holds it, so that it cannot finish meanwhile
        assert "Another process is training" in refusal(*arguments)
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        code, _, stderr = finish(process)
        if number != signal.SIGKILL:
            assert code == 128 + number and f"saved at step {stored_progress(run).step}." in stderr

    # A limit on the size of files stands in for a full disk.
    checkpoint = run.checkpoint_file.read_bytes()
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({len(checkpoint) // 2},) * 2)"
    code, _, stderr = finish(start(*arguments, before=limit))
    assert code == 1 and "disk is full" in stderr and run.checkpoint_file.read_bytes() == checkpoint

    assert_same_run(train(config, run.path, settings), train(config, tmp_path / "straight", settings))


def test_training_stops_early_and_keeps_the_best_model(tmp_path):
    settings = "train.max_steps=900 train.validate_every=20 train.patience=40"
    run = train(write_corpus(tmp_path), tmp_path / "run", settings)
    report = json.loads((run / "report.json").read_text())
    scores = {record["step"]: record["val_bleu"] for record in records(run) if "val_bleu" in record}
    best = max(scores, key=scores.get)
    assert (report["stopped_by"], report["best_steps"], report["steps"]) == ("patience", [best], best + 40)
    assert [path.name for path in (run / "snapshots").iterdir()] == [f"step-{best}.safetensors"]
    folder = RunFolder(run)
    model, snapshot = folder.read_arrays(folder.model_file), folder.read_arrays(folder.snapshot_file(best))
    assert all(np.array_equal(model[name], snapshot[name]) for name in model)
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [event.step for event in events.Tensors("val_bleu")] == list(scores)


@pytest.mark.slow
def test_a_nan_loss_stops_and_leaves_the_saved_models(text_run, tmp_path, monkeypatch):
    run = RunFolder(shutil.copytree(text_run, tmp_path / "run"))
    saved = run.checkpoint_file.read_bytes(), run.model_file.read_bytes()
    monkeypatch.setattr("mmnmt_tf.training.progress.Progress.learning_rate", lambda *_: 1e38)
    assert "NaN" in refusal(*train_arguments(text_run.parent / "own.yaml", run, "train.max_steps=200"))
    assert (run.checkpoint_file.read_bytes(), run.model_file.read_bytes()) == saved
    assert Translator.load(run.path).translate(ENGLISH[:1]) == ["ein hund rennt."]


def test_a_finished_run_repeats_its_report_and_is_never_replaced(text_run, tmp_path):
    folder = shutil.copytree(text_run.parent, tmp_path / "moved")
    config, run = folder / "own.yaml", folder / "run"
    before = contents(run)
    assert "test BLEU 100.00" in output(*train_arguments(config, run))
    assert "model.hidden_size: 24 there, 8 here" in refusal(*train_arguments(config, run, "model.hidden_size=8"))
    assert "seed: 1 there, 2 here" in refusal(*train_arguments(config, run, "seed=2"))
    assert "already trained for 80 steps" in refusal(*train_arguments(config, run, "train.max_steps=5"))
    assert "not a run" in refusal(*train_arguments(config, folder))
    write_lines(folder / "text.de", [*GERMAN[:-1], "Etwas anderes."])
    assert "other data" in refusal(*train_arguments(config, run, "train.max_steps=90"))
    assert contents(run) == before


def test_resume_goes_on_from_the_runs_own_config_after_an_installed_one_has_changed(text_run, tmp_path, monkeypatch):
    folder, installed = shutil.copytree(text_run.parent, tmp_path / "moved"), tmp_path / "installed"
    base = shutil.copytree(loader.INSTALLED, installed) / "base.yaml"
    base.write_text(re.sub(r"clip_norm: .*", "clip_norm: 0.125", base.read_text()))
    monkeypatch.setattr(loader, "INSTALLED", installed)
    run, before = RunFolder(folder / "run"), RunFolder(text_run).config().train
    message = refusal(*train_arguments(folder / "own.yaml", run, "train.max_steps=82"))
    assert "0.125 here" in message and f"mmnmt train --resume {run}" in message

    assert "82 steps" in output("train", "--resume", run, "--set", "train.max_steps=82")
    assert run.config().train == before.model_copy(update={"max_steps": 82})
    assert records(run.path)[:-1] == records(text_run)
    assert "82 steps" in output("train", "--resume", run), "the new length is now the run's own"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (["--config", "text_only"], "without --config and --out"),
        (["--out", "elsewhere"], "without --config and --out"),
        (["--set", "model.hidden_size=8"], "model.hidden_size: 24 there, 8 here"),
        (["--set", "train.max_steps=5"], "already trained for 80 steps"),
        (["--set", "train.max_step=90"], "train.max_step"),
    ],
)
def test_resume_refuses_what_would_make_another_run(more, expected, text_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(text_run.parent, tmp_path / "moved"))
    before = contents(tmp_path)
    assert expected in refusal("train", "--resume", "run", *more)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["absent", "photos", "text.en"])
def test_resume_refuses_what_is_no_run(name, tmp_path):
    write_corpus(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    message = refusal("train", "--resume", tmp_path / name)
    assert str(tmp_path / name) in message and "not a run" in message
    assert sorted(tmp_path.rglob("*")) == before


def test_a_finished_run_takes_other_search_settings_and_keeps_its_weights(text_run, tmp_path):
    folder = shutil.copytree(text_run.parent, tmp_path / "moved")
    run = train(folder / "own.yaml", folder / "run", "decode.beam=3 decode.length_penalty=1.5")
    assert json.loads((run / "report.json").read_bytes())["beam"] == 3
    [[(text, score)]] = Translator.load(run).n_best(["A dog"], None, 1)
    [(log_probability, tokens)] = Translator.load(text_run).score(["A dog"], [text])
    assert score == pytest.approx(log_probability / tokens**1.5, rel=1e-3)


def test_a_changed_photo_is_other_data(photo_run, resnet_weights, tmp_path):
    folder = shutil.copytree(photo_run.parent, tmp_path / "moved", ignore=shutil.ignore_patterns("*.h5"))
    arguments = train_arguments(folder / "own.yaml", folder / "run", f"images.weights={resnet_weights}")
    assert "test BLEU" in output(*arguments)
    picture(99).save(folder / "photos" / "Foto 3 é.JPG", "JPEG")
    assert "other data" in refusal(*arguments)
