"""The converter, adapters, and runs on a pretrained model. The checkpoint is a tiny random T5."""

import json
import shutil
from unittest import mock

import huggingface_hub.constants
import keras
import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf import InputError, Translator
from mmnmt_tf.config import load_config
from mmnmt_tf.model.interfaces import Source
from mmnmt_tf.pretrained.t5 import T5Checkpoint
from mmnmt_tf.runs import loading
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runs.weights import read_out, stored_weights
from mmnmt_tf.text.vocabularies import Vocabularies
from tests.corpora import ENGLISH, GERMAN, output, refusal, write_lines
from tests.pretrained.tiny_t5 import T5Oracle, write_checkpoint
from tools.check_t5 import stock_model


@pytest.fixture(scope="module")
def translator(adapter_run):
    return Translator.load(adapter_run)


def test_the_converted_model_is_t5(tiny_t5):
    random = np.random.default_rng(0)
    source, target = random.integers(3, 100, (2, 150), np.int32), random.integers(3, 100, (2, 140), np.int32)
    lengths = np.int32([150, 7])  # one beyond the farthest distance that has a bucket, and one with padding
    found = stock_model(str(tiny_t5)).log_probs(Source(tf.constant(source), tf.constant(lengths), None, None), target)
    for row, length in enumerate(lengths):
        np.testing.assert_allclose(
            found[row], T5Oracle(tiny_t5).log_probs(source[row, :length], target[row]), atol=1e-3
        )


def test_merging_an_adapter_changes_nothing_and_it_saves_with_keras(tiny_t5, tmp_path):
    config = loading.with_shape_of_base(
        load_config("pretrained", [f"model.base={tiny_t5}", "model.adapter_rank=3", "decode.int8=false"])
    )
    vocabularies = Vocabularies.for_base(config, ENGLISH, ["Äpfel"] * 5)
    model, random = loading.model_to_train(config, vocabularies, None, "float32"), np.random.default_rng(0)
    ids = random.integers(3, len(vocabularies.target.labels), (2, 3, 30))
    example = {"source": ids[0], "target": ids[1]}
    before = model(example)
    assert {weight.name for weight in model.trainable_weights} == {"down", "up", "rows"}
    for weight in model.trainable_weights:
        weight.assign_add(random.normal(0, 0.1, weight.shape))
    assert np.abs(model(example) - before).max() > 0.1
    merged = loading.merged_model(config, vocabularies, read_out(stored_weights(model)))
    np.testing.assert_allclose(merged(example), model(example), atol=1e-3)
    model.save(tmp_path / "model.keras")
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "model.keras")(example), model(example))


def test_an_adapter_learns_its_corpus_and_is_all_that_the_run_stores(adapter_run, translator):
    assert translator.translate(ENGLISH) == GERMAN
    run = RunFolder(adapter_run)
    assert all("/adapter/" in name for name in run.read_arrays(run.model_file))
    (found,), ((total, tokens),) = translator.n_best(ENGLISH[:1], None, 1)[0], translator.score(ENGLISH[:1], GERMAN[:1])
    assert found.score == pytest.approx(total / tokens, abs=1e-3)


def test_lines_keep_their_breaks_and_capitals(translator):
    lines = [f"- {ENGLISH[0]}\r\n\n{ENGLISH[6]} {ENGLISH[3]}<br>{ENGLISH[0].upper()}", "", " \n ", "🐶 42"]
    wanted = [f"- {GERMAN[0]}\n\n{GERMAN[6]} {GERMAN[3]}<br>{GERMAN[0].upper()}", "", "", "🐶 42"]
    assert translator.translate(lines) == wanted


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--native",)])
def test_the_export_gives_the_runs_translations_without_the_base(adapter_run, tmp_path, flags):
    rows = {"dog": "Köter", "Two men are cooking. A dog runs.": "Mahlzeit!"}
    glossary = write_lines(tmp_path / "terms.tsv", map("\t".join, rows.items()))
    lines = [
        *rows,
        "A <b>dog</b> runs to {name}.\n\n TWO DOGS \r\n",
        "",
        "\n",
        " ".join(f"%{n}$s a" for n in range(30)),
    ]
    wanted = Translator.load(adapter_run, glossary=rows).translate(lines)
    assert wanted[:2] == list(rows.values()) and all(f"%{n}$s" in wanted[-1] for n in range(30))
    output("export", adapter_run, "--glossary", glossary, "--out", tmp_path / "export", *flags)
    if not flags:
        assert b"Quantized" not in (tmp_path / "export/1/saved_model.pb").read_bytes()
    loaded = tf.saved_model.load(str(tmp_path / "export/1"))
    for signature in loaded.signatures.values():
        assert [line.decode() for line in signature(text=tf.constant(lines))["translation"].numpy()] == wanted
    found = loaded.signatures["with_attention"](text=tf.constant(ENGLISH[6:7]))
    assert b"".join(found["source_tokens"].numpy()[0]).decode() == "▁Two▁men▁are▁cooking.</s>"
    np.testing.assert_allclose(found["word_attention"].numpy().sum(axis=2), 1, atol=1e-4)


@pytest.mark.slow
def test_it_resumes_exactly_and_can_be_fine_tuned(adapter_run, tmp_path):
    def trained(name, *steps):
        for each in steps:
            config, limit = adapter_run.parent / "own.yaml", f"train.max_steps={each}"
            output("train", "--config", config, "--out", tmp_path / name, "--set", limit)
        return RunFolder(tmp_path / name).read_arrays(tmp_path / name / "checkpoint.safetensors")

    np.testing.assert_equal(trained("stopped", 3, 6), trained("whole", 6))
    table = write_lines(tmp_path / "rows.tsv", ["en\tde", *map("\t".join, zip(ENGLISH, GERMAN, strict=True))])
    output("finetune", adapter_run, table, "--out", tmp_path / "tuned", "--set", "train.max_steps=2")
    assert json.loads((tmp_path / "tuned/report.json").read_bytes())["val_before"]["bleu"] == pytest.approx(100)


def test_a_base_that_has_moved_is_found_by_its_folders_name_and_another_is_refused(adapter_run, tmp_path, monkeypatch):
    run = shutil.copytree(adapter_run, tmp_path / "run")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace(f"base: {adapter_run.parent}", "base: /gone"))
    assert "MMNMT_MODELS" in refusal("translate", run, "--text", "A dog runs.")
    monkeypatch.setenv("MMNMT_MODELS", str(adapter_run.parent))
    assert output("translate", run, "--text", ENGLISH[0]) == f"{GERMAN[0]}\n"
    monkeypatch.setenv("MMNMT_MODELS", str(write_checkpoint(tmp_path / "tiny-t5", seed=1).parent))
    assert "is cut short, or is not the /gone/tiny-t5" in refusal("translate", run, "--text", "A dog runs.")


def test_without_a_network_the_message_names_the_model_its_size_and_the_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    with (
        mock.patch.object(huggingface_hub, "hf_hub_download", side_effect=OSError("no route")),
        pytest.raises(InputError, match=r"(?s)google-t5/t5-small \(242 MB\): no route.*DIR/t5-small.*MMNMT_MODELS"),
    ):
        T5Checkpoint("google-t5/t5-small")


@pytest.mark.parametrize("setting", [{"feed_forward_proj": "gated-gelu"}, {"d_kv": 3}, {"model_type": "bert"}])
def test_another_kind_of_model_is_refused(tiny_t5, tmp_path, setting):
    (tmp_path / "config.json").write_text(json.dumps(json.loads((tiny_t5 / "config.json").read_bytes()) | setting))
    with pytest.raises(InputError, match=next(iter(setting))):
        T5Checkpoint(str(tmp_path))


@pytest.mark.parametrize("setting", ["model.hidden_size=8", "model.fusion=sum", "data.target_language=cs"])
def test_a_setting_that_t5_cannot_follow_is_refused(setting):
    with pytest.raises(InputError, match=r"model\.base"):
        load_config("pretrained", [setting])
