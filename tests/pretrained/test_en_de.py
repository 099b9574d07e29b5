"""`en-de`, on real text."""

import json
import re
import shutil

import pytest
import sacrebleu
import tensorflow as tf

from mmnmt_tf import InputError, Translator
from mmnmt_tf.pretrained.presets import PRESETS
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.text.lines import read_lines
from tests.corpora import invoke, output, refusal, write_lines
from tools.check_real_text import export_agreement, measure, with_literals


@pytest.fixture(scope="module")
def translator():
    return Translator.load("en-de")


def test_it_is_small_and_halved():
    assert sum(path.stat().st_size for path in PRESETS["en-de"].iterdir()) <= 12e6
    run = RunFolder("en-de")
    assert {array.dtype.name for array in run.read_arrays(run.model_file).values()} == {"float16"}


def test_the_first_command():
    result = invoke("translate", "en-de", "--text", "A dog runs on the beach.")
    assert re.fullmatch(r"Ein Hund (rennt|läuft) (am|auf dem|über den) Strand\.\n", result.stdout)
    assert result.stderr == "No photo was given, so en-de translates from the text alone.\n"


def test_real_text_comes_through(translator):
    cases = {
        "A runner with number 88801 pays 2,200.50 dollars.": ["88801", "2,200.50"],
        "Marta Kowalczyk stands in front of the Łazienki Palace in Warsaw.": ["Marta Kowalczyk", "Łazienki", "steht"],
        "A sign says https://example.com/a?b=1 #sale": ["https://example.com/a?b=1 #sale", "Schild"],
        "A dog 🐶 runs on the beach.": ["🐶", "Hund", "Strand"],
        "A dog runs. Two women sit on a bench. A boy jumps.": ["Ein Hund", ". Zwei Frauen", ". Ein Junge"],
        "Dr. Meyer waits at H & M.": ["Dr. Meyer wartet", "H & M"],
        "A DOG JUMPS OVER A FENCE.": ["Ein Hund springt über"],
    }
    for translation, wanted in zip(translator.translate(list(cases)), cases.values(), strict=True):
        assert all(part in translation for part in wanted), translation
    assert translator.translate(["dog", "...", "", "🐶 42"]) == ["Hund", "...", "", "🐶 42"]


def test_the_best_of_several_sentences_join_and_scoring_agrees_with_search(translator):
    sentences = ["Marta plays with a dog.", "Two women sit on a bench."]
    apart, (together,) = translator.n_best(sentences, None, 3), translator.n_best([" ".join(sentences)], None, 3)
    assert [each.text for each in together] == [f"{a.text} {b.text}" for a, b in zip(*apart, strict=True)]
    forced = translator.score(sentences, [found[0].text for found in apart])
    assert [total / tokens for total, tokens in forced] == pytest.approx([found[0].score for found in apart], abs=0.02)


def test_a_glossary_forces_its_terms(tmp_path, text_run):
    terms = write_lines(tmp_path / "terms.tsv", ["dog\tKöter", "park bench\tRuhebank"])
    found = output("translate", "en-de", "--glossary", terms, "--text", "A Dog sleeps on a park bench.")
    assert "Köter" in found and "Ruhebank" in found and "Hund" not in found
    assert "cannot follow a glossary" in refusal("translate", text_run, "--glossary", terms, "--text", "A dog.")
    with pytest.raises(InputError, match=r"none\.tsv"):
        Translator.load("en-de", glossary=tmp_path / "none.tsv")


@pytest.mark.slow
def test_its_promises_on_validation_captions(translator, multi30k):
    sources, references = (read_lines(multi30k / f"data/task1/raw/val.{side}.gz")[:300] for side in ("en", "de"))
    figures, _ = measure(translator, sources, references)
    assert figures["literals_kept"] >= 0.97 and figures["bleu_together"] > figures["bleu_apart"] - 1
    assert figures["same_in_capitals"] == 1 and figures["most_words_for_one"] <= 4


@pytest.mark.slow
def test_the_shipped_weights_have_the_reported_score(translator, multi30k):
    task = multi30k / "data/task1"
    found = translator.translate(read_lines(task / "raw/test_2016_flickr.en.gz"), tokenized=True)
    references = read_lines(task / "tok/test_2016_flickr.lc.norm.tok.de")
    card = re.search(r"\| 2016 \| 0 \| ([\d.]+) ", (PRESETS["en-de"] / "README.md").read_text(encoding="utf-8"))
    score = sacrebleu.BLEU(tokenize="none", force=True).corpus_score(found, [references]).score
    assert score == pytest.approx(float(card[1]), abs=0.2)


@pytest.mark.slow
def test_its_export_agrees_with_it_and_aligns_each_sentence(translator, shipped_export):
    captions = ["A man plays a guitar.", "Two girls are jumping into a lake. Dr. Meyer waves.", "dog", "...", ""]
    lines = captions + [caption for caption, _ in with_literals(captions[:2] * 10)]
    assert export_agreement(translator, shipped_export / "1", lines) == 1

    model = tf.saved_model.load(str(shipped_export / "1"))
    found = model.signatures["with_attention"](text=tf.constant(["A cat.", "Rex runs. A cow."]), image=tf.fill([2], ""))
    source, target = ([each.decode() for each in found[f"{side}_tokens"].numpy()[1]] for side in ("source", "target"))
    assert "".join(source) == "▁Rex▁runs.</s>▁a▁cow.</s>"
    assert "".join(target).replace("▁", " ").strip() == found["translation"].numpy()[1].decode()
    in_first = found["word_attention"].numpy()[1, :, : source.index("</s>") + 1].sum(axis=1)
    first_length = target.index(".") + 1
    assert in_first == pytest.approx([1] * first_length + [0] * (len(target) - first_length), abs=1e-4)


@pytest.mark.slow
def test_it_fills_gaps_better_from_the_right_photo(multi30k):
    result = json.loads(output("probe", "en-de", "--data", multi30k, "--split=val", "--shuffles=1", "--json"))
    for kind in ("colours", "people", "nouns"):
        assert result["gaps"][kind]["right"]["accuracy"] > result["gaps"][kind]["shuffled"]["accuracy"] + 0.15


@pytest.mark.slow
def test_finetuning_it_teaches_a_word_that_it_has_never_seen(tmp_path):
    things = {"dog": "Hund", "man": "Mann", "boy": "Junge", "worker": "Arbeiter", "player": "Spieler", "monk": "Mönch"}
    deeds = {"holds": "hält", "throws": "wirft", "carries": "trägt", "catches": "fängt", "pulls": "zieht"}
    rows = [f"A {a} {b} a sprocket.,Ein {x} {y} ein Ritzel." for a, x in things.items() for b, y in deeds.items()]
    table = write_lines(tmp_path / "rows.csv", ["en,de", *rows * 3])
    output("finetune", "en-de", table, "--out", tmp_path / "run")
    assert "val_before" in json.loads((tmp_path / "run/report.json").read_bytes())
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    assert "Ritzel" in Translator.load(moved).translate(["A woman buys a sprocket."])[0]


@pytest.mark.slow
def test_one_caption_without_graphs_is_translated_as_with_them(translator, multi30k):
    caption, photo = "A ___ is standing outside. Marta waves.", min((multi30k / "images").glob("*.jpg"))
    (expected,) = translator.n_best([caption], [photo], 1)[0]
    _, text, score = output("translate", "en-de", "--text", caption, "--image", photo, "--n-best", 1).split(" ||| ")
    assert (text, float(score)) == (expected.text, pytest.approx(expected.score, abs=1e-3))
    assert not tf.config.functions_run_eagerly()
