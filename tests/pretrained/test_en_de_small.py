"""`en-de-small`, on real text and with photos. It downloads t5-small, 242 MB, and the slow tests SigLIP too."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf import Translator
from mmnmt_tf.pretrained.meaning_tables import ambiguous_words, stored_vectors
from mmnmt_tf.runs.folder import RunFolder
from tests.corpora import output, refusal, write_lines
from tools.check_preset import failures, read_rows

NAME = "en-de-small"
GLOSSARY = {"dog": "Köter", "park bench": "Ruhebank"}
CARD = (RunFolder(NAME).path / "README.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def translator():
    return Translator.load(NAME, glossary=GLOSSARY)


def like_a_photo_of(description):
    """A description's own vector, with noise, as a photo's is that fits it very well."""
    vector, noise = np.float32(stored_vectors()[description]), np.random.default_rng(0).normal(size=768)
    noise -= vector * (noise @ vector)
    return 0.25 * vector + noise / np.linalg.norm(noise)


def photo_cases():
    bats = {each.translations[0]: each.description for each in ambiguous_words("de")["bat"]}
    return [
        ("A bat in the air.", bats["Fledermaus"], "Fledermaus"),
        ("A bat in the air.", bats["Schläger"], "chläger"),
        ("He swings a baseball bat.", bats["Fledermaus"], "chläger"),
        ("A teacher smiles.", "a female teacher", "Eine Lehrerin"),
        ("A teacher smiles.", "a male teacher", "Ein Lehrer "),
        ("A teacher opens his book.", "a female teacher", "Ein Lehrer "),
        ("A man rides a ___.", "a photo of a horse", "Pferd"),
    ]


def test_the_package_holds_only_its_adapter_in_float16():
    arrays = RunFolder(NAME).read_arrays(RunFolder(NAME).model_file)
    assert all("/adapter/" in name and array.dtype == np.float16 for name, array in arrays.items())


def test_the_first_command_and_the_list_of_models():
    found = output("translate", NAME, "--text", "A dog runs on the beach.")
    assert re.fullmatch(r"Ein Hund (rennt|läuft) (am|auf dem|über den) Strand\.\n", found)
    assert re.search(
        rf"{NAME} .* google-t5/t5-small, 242 MB +yes .* non-commercial", output("models", "--download", NAME)
    )
    assert NAME in refusal("models", "--download", "en-xx")


def test_a_glossarys_terms_are_inflected(translator):
    found = translator.translate(["A man plays with two dogs.", "A woman sits on a park bench.", "Dog"])
    assert "Köter" in found[0] and "einer Ruhebank" in found[1] and found[2] == "Köter"


def test_the_photo_chooses_unless_the_words_have(translator):
    captions, shown, wanted = zip(*photo_cases(), strict=True)
    features = np.stack([like_a_photo_of(each) for each in shown])
    found = translator.translate(captions, features)
    assert all(word in line for word, line in zip(wanted, found, strict=True)), found
    scores = translator.score(captions[:2] * 2, [*found[:2], *found[1::-1]], np.tile(features[:2], (2, 1)))
    assert scores[0] > scores[3] and scores[1] > scores[2]  # each translation is likelier with its own photo


@pytest.mark.slow
def test_gender_can_be_left_alone(tmp_path):
    np.save(tmp_path / "photo.npy", like_a_photo_of("a female teacher")[None])
    features = "--features", tmp_path / "photo.npy", "--features-weights", RunFolder(NAME).image_weights()
    found = output("translate", NAME, "--text", "A teacher smiles.", *features, "--no-gender")
    assert found.startswith("Ein Lehrer ")


@pytest.mark.slow
def test_it_keeps_the_meaning_as_often_as_its_card_says():
    translator = Translator.load(NAME)
    for name in ("meaning.tsv", "more_meaning.tsv"):
        rows = read_rows(Path(__file__).with_name(name))
        passed = int(re.search(rf"`{name}`.*\| (\d+) of {len(rows)} ", CARD)[1])
        assert len(rows) - len(list(failures(translator, rows))) >= passed - 1  # processors round differently


@pytest.mark.slow
def test_its_export_agrees_with_it(translator, tmp_path):
    glossary = write_lines(tmp_path / "terms.tsv", map("\t".join, GLOSSARY.items()))
    output("export", NAME, "--glossary", glossary, "--out", tmp_path / "export")
    signatures = tf.saved_model.load(str(tmp_path / "export/1")).signatures

    texts = [row["en"].replace(r"\n", "\n") for row in read_rows(Path(__file__).with_name("meaning.tsv"))]
    found = signatures["serving_default"](text=tf.constant(texts), image=tf.fill([len(texts)], ""))
    assert [line.decode() for line in found["translation"].numpy()] == translator.translate(texts)

    captions, shown, _ = zip(*photo_cases(), strict=True)
    features = np.float32([like_a_photo_of(each) for each in shown])[:, None, None]
    found = signatures["from_features"](text=tf.constant(captions), features=tf.constant(features))
    assert [line.decode() for line in found["translation"].numpy()] == translator.translate(captions, features)
    assert "photo_choices" in signatures["with_attention"].structured_outputs
