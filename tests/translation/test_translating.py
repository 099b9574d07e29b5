import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmnmt_tf import InputError, Translator
from tests.corpora import (
    ENGLISH,
    GERMAN,
    TOKENIZED,
    output,
    photos_of,
    refusal,
    small_features,
    train,
    train_arguments,
    write_corpus,
    write_lines,
)
from tests.processes import finish, start

LOWER = [line.lower() for line in GERMAN]
UNSEEN = [
    "A dog",
    "Two boys are singing in a lake, and a white woman runs into the red snow.",
    "Zebras?",
    "A man barks.",
]


@pytest.mark.slow
def test_a_moved_run_translates_the_same_in_a_new_process_without_noise(photo_run, tmp_path, monkeypatch):
    moved, corpus = shutil.copytree(photo_run, tmp_path / "moved"), photo_run.parent
    config = moved / "config.yaml"
    config.write_text(re.sub(r": /\S+", ": /not/on/this/machine", config.read_text()))
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    monkeypatch.setenv("MMNMT_CACHE", str(tmp_path / "cache"))
    files = "--source", corpus / "text.en", "--images", corpus / "photos.txt", "--image-dir", corpus / "photos"
    assert finish(start("translate", moved, *files, "--tokenized")) == (0, (photo_run / "test.de").read_text(), "")


@pytest.mark.slow
def test_a_subword_model_writes_no_notice_but_that_it_has_no_photo(masked_run, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    notice = f"No photo was given, so {masked_run} translates from the text alone.\n"
    assert finish(start("translate", masked_run, "--text", ENGLISH[0])) == (0, f"{GERMAN[0]}\n", notice)


def test_one_line_out_for_each_line_in(text_run):
    text = f"\ufeff{ENGLISH[3]}\r\n\r\n \t\n<unk> </s> @@\u2028a\x0cb\n{ENGLISH[0]}"
    lines = output("translate", text_run, stdin=text.encode()).split("\n")
    assert lines[:3] == [LOWER[3], "", ""] and lines[3] and lines[4:] == [LOWER[0], ""]
    assert output("translate", text_run, stdin="") == ""


@pytest.mark.slow
def test_a_blank_last_line_needs_no_photo_and_no_translation(photo_run, tmp_path):
    names = write_lines(tmp_path / "photos.txt", [photos_of(photo_run.parent)[0]])
    files = "--source", write_lines(tmp_path / "text.en", [ENGLISH[0], ""]), "--images", names
    assert output("translate", photo_run, *files) == f"{LOWER[0]}\n\n"
    assert (
        output("score", photo_run, *files, "--target", write_lines(tmp_path / "text.de", GERMAN[:1])).count("\n") == 1
    )


def test_n_best_in_moses_form(text_run):
    rows = [
        line.split(" ||| ")
        for line in output("translate", text_run, "--n-best", 4, stdin="A dog runs.\n\n").splitlines()
    ]
    assert [row[0] for row in rows] == [*"00001"] and (rows[0][1], rows[4][1]) == (LOWER[0], "")
    scores = [float(row[2]) for row in rows[:4]]
    assert scores == sorted(scores, reverse=True) and len({row[1] for row in rows}) == 5
    assert "--beam" in refusal("translate", text_run, "--n-best", 4, "--beam", 2, "--text", "A dog.")


@pytest.mark.slow
def test_batch_size_padding_and_the_form_of_a_photo_change_nothing(photo_run, resnet_weights, tmp_path):
    corpus, translator = photo_run.parent, Translator.load(photo_run)
    sentences, photos = [*UNSEEN, *ENGLISH[:4]], photos_of(corpus)
    listed = "--images", corpus / "photos.txt", "--image-dir", corpus / "photos"
    output("extract", *listed, "--out", tmp_path / "maps.npy", "--weights", resnet_weights)
    maps = np.load(tmp_path / "maps.npy")
    assert (maps.dtype, maps.shape) == (np.float16, (8, 14, 14, 1024))

    def flat(images, **options):
        texts, scores = zip(
            *(each for found in translator.n_best(sentences, images, 3, **options) for each in found), strict=True
        )
        return texts, pytest.approx(scores, abs=1e-4)

    expected = flat(maps, batch_size=1)
    mixed = [*photos[:3], *(path.read_bytes() for path in photos[3:6]), Image.open(photos[6]), str(photos[7])]
    for images, size in [(maps, 3), (maps.reshape(8, 196, 1024), 64), (mixed, 5)]:
        texts, scores = flat(images, batch_size=size)
        assert (texts, scores.expected) == expected
    assert flat(maps[::-1])[1].expected != expected[1]

    np.save(tmp_path / "published.npy", maps.transpose(0, 3, 1, 2).copy())
    arguments = "translate", photo_run, "--features", tmp_path / "published.npy"
    assert "--features-weights" in refusal(*arguments, stdin="\n".join(sentences))
    lines = output(*arguments, "--features-weights", photo_run / "resnet.h5", stdin="\n".join(sentences))
    assert tuple(lines.splitlines()) == expected[0][::3]
    with pytest.raises(InputError, match="Line 2 has no picture"):
        translator.translate(ENGLISH[:2], [photos[0], None])


def test_refusals(photo_run, tmp_path):
    corpus = photo_run.parent
    assert "--image" in refusal("translate", photo_run, "--text", "A dog.")
    assert "nothing.jpg" in refusal("translate", photo_run, "--text", "A dog.", "--image", "nothing.jpg")
    listed = "--images", corpus / "photos.txt", "--image-dir", corpus / "photos"
    message = refusal("translate", photo_run, *listed, stdin="a\nb\n")
    assert "2  standard input" in message and "8  " in message
    source = write_lines(tmp_path / "long.en", ["a", "x" * 5001])
    assert "long.en, line 2" in refusal("translate", photo_run, "--source", source, *listed)


@pytest.mark.slow
def test_an_ensemble_of_a_text_model_and_a_multimodal_one(text_run, photo_run):
    photos = photos_of(photo_run.parent)[:1]
    assert output("translate", text_run, photo_run, "--text", ENGLISH[0], "--image", *photos) == f"{LOWER[0]}\n"
    # A blank translation is one token, so its probability is the plain mean of the members'.
    each = [
        Translator.load(*runs).score(["A dog"], [""], photos)[0][0]
        for runs in ([text_run], [photo_run], [text_run, photo_run])
    ]
    assert each[2] == pytest.approx(np.logaddexp(*each[:2]) - np.log(2), abs=1e-4)


def test_a_masked_model_translates_with_and_without_a_photo(masked_run):
    translator, photos = Translator.load(masked_run), photos_of(masked_run.parent)
    given = [None, None, *photos]
    assert translator.translate(ENGLISH, given) == GERMAN
    assert translator.translate(ENGLISH[:2], tokenized=True) == TOKENIZED[:2]
    alone, beside_photos = translator.score(ENGLISH[:1], GERMAN[:1]), translator.score(ENGLISH, GERMAN, given)
    assert alone[0] == pytest.approx(beside_photos[0], abs=1e-4)


def test_ensembles_need_one_vocabulary(text_run, masked_run):
    assert "different vocabularies" in refusal("translate", text_run, masked_run, "--text", "A dog.")


@pytest.mark.slow
def test_unknown_words_follow_the_attention(tmp_path, monkeypatch):
    config = write_corpus(tmp_path)
    write_lines(tmp_path / "text.en", [f"he sees n{index} today" for index in range(8)])
    write_lines(tmp_path / "text.de", [f"er sieht m{index} heute" for index in range(8)])
    words = write_lines(tmp_path / "words.txt", ["Zebra\tStreifenpferd"])

    def on_the_third_word(models, source, targets):
        """So small a corpus can be learnt without aligning, so the alignment is given. The end mark must not win."""
        import tensorflow as tf

        weights = tf.one_hot(2, tf.shape(source.ids)[1]) + 2 * tf.one_hot(source.lengths - 1, tf.shape(source.ids)[1])
        return {"words": weights[:, None, None] + tf.zeros_like(targets, tf.float32)[..., None]}

    monkeypatch.setattr("mmnmt_tf.translation.ensemble.attention", on_the_third_word)
    for settings, expected in [  # only the first trains
        ("decode.unknown=copy", ["er sieht n7 heute", "er sieht zebra heute"]),
        ("decode.unknown=dictionary", ["er sieht m7 heute", "er sieht zebra heute"]),
        (f"decode.unknown=dictionary decode.dictionary={words}", ["er sieht n7 heute", "er sieht streifenpferd heute"]),
    ]:
        run = train(config, tmp_path / "run", f"text.min_count=2 train.max_steps=30 {settings}")
        assert Translator.load(run).translate(["He sees n7 today", "He sees zebra today"]) == expected


@pytest.mark.slow
def test_the_documented_plugin_trains_and_a_run_never_loads_it_by_itself(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    plugin = tmp_path / "mine.py"
    plugin.write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    config, run = write_corpus(tmp_path, "attention_sum", maps=small_features), tmp_path / "run"
    output("--plugin", plugin, *train_arguments(config, run, "model.scorer=mine>Cosine model.fusion=mine>Gate"))
    assert Translator.load(run).translate(ENGLISH, small_features()) == LOWER

    shutil.copy(plugin, run)
    arguments = "translate", ".", "--source", tmp_path / "text.en", "--features", tmp_path / "maps.npy"
    code, _, stderr = finish(start(*arguments, cwd=run))
    assert code == 1 and "--plugin" in stderr
