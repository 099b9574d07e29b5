"""`en-de-small`, on real text and with photos. It downloads t5-small, 242 MB, and the slow tests SigLIP too."""

import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf import Translator
from mmnmt_tf.pretrained.meaning_tables import ambiguous_words, stored_vectors
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import without_graphs
from tests.corpora import output, refusal, write_lines
from tools.check_preset import read_rows

NAME = "en-de-small"
GLOSSARY = {"dog": "Köter", "park bench": "Ruhebank"}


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


def test_the_first_command_and_the_list_of_models():
    found = output("translate", NAME, "--text", "A dog runs on the beach.")
    assert re.fullmatch(r"Ein Hund (rennt|läuft) (am|auf dem|über den) Strand\.\n", found)
    assert re.search(
        rf"{NAME} .* google-t5/t5-small, 242 MB +yes .* non-commercial", output("models", "--download", NAME)
    )
    assert NAME in refusal("models", "--download", "en-xx")


def test_the_best_of_several_sentences_join_and_scoring_agrees_with_search(translator):
    sentences = ["Marta plays with a cat.", "Two women sit on a wall."]
    apart, (together,) = translator.n_best(sentences, None, 3), translator.n_best([" ".join(sentences)], None, 3)
    assert [each.text for each in together] == [f"{a.text} {b.text}" for a, b in zip(*apart, strict=True)]
    forced = translator.score(sentences, [found[0].text for found in apart])
    assert [total / tokens for total, tokens in forced] == pytest.approx([found[0].score for found in apart], abs=0.02)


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
def test_only_a_users_own_descriptions_need_the_text_tower(tmp_path, monkeypatch):
    vectors, embedded = stored_vectors(), []
    shown = {"a tall beer glass": "a photo of a cup", "a paved road": "a photo of a road"}

    def embed(descriptions):
        embedded.extend(descriptions)
        return [vectors[shown[each]] for each in descriptions]

    monkeypatch.setattr("mmnmt_tf.translation.choice.similarity.embed_descriptions", embed)
    rows = ["en,de,description", "stretch,Stange,a tall beer glass", "stretch,Strecke,a paved road"]
    translator = Translator.load(NAME, glossary=write_lines(tmp_path / "terms.csv", rows))
    with without_graphs():
        found = translator.translate(["A stretch."] * 2, np.stack([like_a_photo_of(each) for each in shown.values()]))
    assert "Stange" in found[0] and "Strecke" in found[1] and sorted(embedded) == sorted(shown)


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

    found = signatures["with_attention"](text=tf.constant(["A cat.", "Rex runs. A cow."]), image=tf.fill([2], ""))
    source, target = ([each.decode() for each in found[f"{side}_tokens"].numpy()[1]] for side in ("source", "target"))
    assert "".join(source) == "▁Rex▁runs.</s>▁A▁cow.</s>" and "photo_choices" in found
    in_first = found["word_attention"].numpy()[1, :, : source.index("</s>") + 1].sum(axis=1)
    first_length = target.index(".") + 1
    assert in_first == pytest.approx([1] * first_length + [0] * (len(target) - first_length), abs=1e-4)
