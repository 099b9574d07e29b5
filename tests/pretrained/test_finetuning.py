"""Fine-tuning a pretrained model. But for one test, that is a tiny random T5."""

import json
import shutil
from collections import Counter
from itertools import islice

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf import Translator
from mmnmt_tf.config import load_config
from mmnmt_tf.pretrained.meaning_tables import ambiguous_words, stored_vectors
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.training.finetuning import lessons, replay, report, schedule
from mmnmt_tf.training.finetuning.rows import in_ordinary_case
from mmnmt_tf.training.finetuning.tuner import stock_vocabularies
from tests.corpora import PAIRS, invoke, output, write_lines
from tests.model.oracle import log_softmax
from tests.processes import assert_same_state, contents

ROWS = [
    ("A dog sings.", "Ein Hund singt."),
    ("Two dogs jump. A man laughs.", "Zwei Kinder kochen. Ein Hut bellt."),
    ("A girl runs to <b>{name}</b>.", "Eine Frau singt <b>{name}</b>."),
    ("A RED HAT", "EIN HUT"),
]
QUICK = ["--set=train.precision=float32", "--set=decode.beam=2"]


def write_rows(path, rows, language="de"):
    return write_lines(path, [f"en\t{language}", *map("\t".join, rows)])


def test_held_out_rows_wait_and_then_every_row_trains():
    for count in (2, 40, 400, 4000):
        train, rows = schedule.recipe(count), list(range(count))
        held_out = rows[: min(max(1, count // 10), 100)]
        plan = schedule.planned_steps(rows[len(held_out) :], held_out, [-1, -2], train, 1, abs)
        steps, turn = list(islice(plan, train.decay_steps)), schedule.last_step_without_held_out(train)
        early, late = (Counter(row for step in part for row in step) for part in (steps[:turn], steps[turn:]))
        assert early.keys().isdisjoint(held_out) and late.keys() == {*rows, -1, -2}
        assert (early[-1] + early[-2]) / early.total() == train.replay


def test_the_loss_is_the_divergence_and_does_not_pull_an_unchanged_model():
    random = np.random.default_rng(0)
    logits, teacher = tf.Variable(np.float32(random.normal(size=(1, 1, 5)))), np.float32([0.5, 0.3, 0.2])
    own = np.exp(log_softmax(logits.numpy()[0, 0]))

    def loss(choices, wanted):
        with tf.GradientTape() as tape:
            value = lessons.divergences(tf.nn.log_softmax(logits), [[choices]], np.float32([[wanted]]))
        return float(value[0, 0]), np.abs(tape.gradient(value, logits)).max()

    wanted = np.sum(teacher * np.log(teacher / [*own[:2], own[2:].sum()]))
    assert loss([0, 1], teacher[:2])[0] == pytest.approx(wanted, abs=1e-5)
    assert loss([3, 0], [1, 0])[0] == pytest.approx(-np.log(own[3]), abs=1e-5)
    assert loss([0, 1], own[:2]) == pytest.approx((0, 0), abs=1e-5)


def test_replay_leaves_out_a_word_that_the_table_replaces():
    rows = [("A dog runs.", "Ein Köter rennt."), ("The dog sleeps.", "Der Köter schläft.")]
    corrected = replay.corrected_words(rows, ["Ein Hund rennt.", "Der Hund schläft."])
    others = [("A cat runs.", "Eine Katze rennt."), ("A puppy sits.", "Ein Hund sitzt.")]
    assert replay.without(corrected, [("Two dogs play.", "Zwei Hunde spielen."), *others]) == others


def test_a_stock_model_is_drilled_in_the_symbols_and_no_model_sees_the_unseen_sentences():
    kept, drills = replay.replay_pairs(lambda lines: lines, "fr", 1000, is_stock=True)
    assert all(any(mark in source for source, _ in drills) for mark in ("⟦", "<b>", "#"))
    assert all(source == target for source, target in drills if "⟦" not in source)
    assert len(kept) > 100 and set(replay.unseen_sentences()).isdisjoint(source for source, _ in kept + drills)


def test_a_stock_model_gains_the_tables_letters_and_takes_none_for_a_word(tiny_t5):
    vocabularies = stock_vocabularies(load_config("pretrained.yaml", [f"model.base={tiny_t5}"]), ["a × Ø"])
    assert "Ø" in vocabularies.pretrained.alphabet
    assert vocabularies.masker("de").mask(tf.constant(["A man in a hat."])).copies.numpy().tolist() == [b""]


def test_a_row_in_capitals_is_learnt_in_ordinary_case():
    pairs = in_ordinary_case([("RED HAT XJ-9", "ROTER HUT XJ-9"), ("Sale", "SALE")], ["Ein roter Ball"])
    assert [target for _, target in pairs] == ["Roter Hut XJ-9", "SALE"]


@pytest.mark.parametrize("harmed", [None, "rows", "held_out", "general"])
def test_the_report_says_plainly_what_got_worse(harmed):
    sources, good = zip(*PAIRS, strict=True)
    lines = {
        part: report.Compared(sources, good, ["Karton Karton."] * 8 if part == harmed else good)
        for part in ("rows", "held_out", "general")
    }
    figures = {
        "table_rows": 8,
        "rows": report.against_targets(lines["rows"], good),
        "held_out": report.against_targets(lines["held_out"], good) | {"step": 1},
        "general": report.against_before(lines["general"], ("en", "de")),
    }
    worse = list(report.what_got_worse(figures))
    text = "\n".join(report.describe_tuning(figures | {"worse": worse}))
    assert ("made things worse" in text) == ("after:  Karton" in text) == bool(harmed)
    assert all({"rows": "own rows", "held_out": "held-out", "general": "general"}[harmed] in each for each in worse)


@pytest.mark.slow
def test_it_learns_every_row_and_resumes_exactly_without_its_parent(adapter_run, tmp_path):
    parent = shutil.copytree(adapter_run, tmp_path / "parent")
    table, before = write_rows(tmp_path / "rows.tsv", [*ROWS, ("A boy.", "Ein Junge ☃")]), contents(parent)
    settings = "--set=train.learning_rate=1e-2", "--set=train.decay_steps=200", "--set=train.replay=0.125"
    arguments = "finetune", parent, table, *QUICK, *settings, "--out"
    result = invoke(*arguments, tmp_path / "whole")
    assert "rows.tsv, line 6: the model cannot write ☃" in result.stderr and contents(parent) == before
    sources, targets = map(list, zip(*ROWS, strict=True))
    assert Translator.load(tmp_path / "whole").translate(sources) == targets
    assert "4 of 5 now come back exactly; 0 did before" in result.stdout
    assert output(*arguments, tmp_path / "whole") == result.stdout
    assert not (tmp_path / "whole/checkpoint.safetensors").exists()

    output(*arguments, tmp_path / "stopped", "--set=train.max_steps=7")
    shutil.rmtree(parent)
    resumed = output("train", "--resume", tmp_path / "stopped", "--set=train.max_steps=null")
    assert_same_state(tmp_path / "whole", tmp_path / "stopped", "model.safetensors")
    assert resumed.splitlines()[1:] == result.stdout.splitlines()[1:]


@pytest.mark.slow
def test_a_stock_model_takes_its_language_and_letters_from_the_table_and_owes_nothing_to_multi30k(tiny_t5, tmp_path):
    rows = [("A heart.", "Un cœur."), ("A dog and a cat.", "Un chien et un chat.")]
    table, run = write_rows(tmp_path / "rows.tsv", rows, "fr"), RunFolder(tmp_path / "run")
    settings = "--set=train.learning_rate=1e-2", "--set=train.decay_steps=150", "--set=train.replay=0"
    assert "2 of 2 now come back" in output("finetune", tiny_t5, table, "--out", run, *QUICK, *settings)
    assert run.config().data.target_language == "fr" and run.config().reads_photos
    assert list(run.manifest()["terms"]) == ["the checkpoint tiny-t5", "own data"]
    assert json.loads(run.word_lists_file.read_bytes())["gap_contexts"]["a _"]["man"] > 10
    listed = output("models", run)
    assert "en to fr" in listed and "its own licence" in listed and "non-commercial" not in listed


@pytest.mark.slow
def test_a_preset_learns_a_term_and_keeps_its_tags_its_photos_choice_and_its_terms(tmp_path):
    rows = [("Red jug", "Rote Henkelkanne"), ("A small jug", "Eine kleine Henkelkanne"), ("Jug", "Henkelkanne")]
    table = write_rows(tmp_path / "rows.tsv", rows)
    found = output("finetune", "en-de-small", table, "--out", tmp_path / "run", "--set=train.decay_steps=12")
    assert "3 of 3 now come back" in found and "non-commercial" in found and "worse" not in found
    bats = [stored_vectors()[each.description] for each in ambiguous_words("de")["bat"][:2]]
    captions = ["A bat in the air.", "A bat in the air.", "The <b>jug</b> is old."]
    *chosen, tagged = Translator.load(tmp_path / "run").translate(captions, np.stack([*bats, bats[0]]))
    assert sorted("Fledermaus" in line for line in chosen) == [False, True] and "<b>Henkelkanne</b>" in tagged
