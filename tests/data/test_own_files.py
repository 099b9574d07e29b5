"""A corpus as people save it reads as a clean one does, and a faulty one is refused before any run exists."""

import gzip
import json
import unicodedata

import numpy as np
import pytest

from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from tests.corpora import ENGLISH, GERMAN, features, output, refusal, train_arguments, write_corpus, write_lines


def test_messy_files_continue_the_run_of_clean_ones(text_run, tmp_path):
    config = write_corpus(tmp_path)
    (shared := config.with_name("shared.yaml")).write_text(shared.read_text().replace("text.de", "text.de.gz"))
    gaps = "\t\u00a0\u2028\u0085\x0c   "
    english = "\r\n".join(line.replace(" ", gap, 1) for line, gap in zip(ENGLISH, gaps, strict=True))
    (tmp_path / "text.en").write_bytes(english.encode("utf-8-sig"))
    (tmp_path / "text.de.gz").write_bytes(gzip.compress(unicodedata.normalize("NFD", "\n".join(GERMAN)).encode()))
    # Had any token differed, this would be refused as other data.
    assert "test BLEU 100.00" in output(*train_arguments(config, text_run))


@pytest.mark.parametrize("names", [["text.en"], ["photos.txt"], ["text.en", "text.de", "photos.txt"]])
def test_blank_lines_at_the_end_change_nothing(names, tmp_path):
    config = load_config(write_corpus(tmp_path, "pre_attention", photos=True))
    clean = load_corpus(config, tmp_path)
    for name in names:
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"\r\n \n")
    assert load_corpus(config, tmp_path) == clean


def test_tokens_are_not_reused_after_the_text_or_its_settings_change(tmp_path):
    config = write_corpus(tmp_path)

    def first(*settings):
        return load_corpus(load_config(config, settings), tmp_path).train.source[0]

    assert (first(), first("text.lowercase=false")) == ("a dog runs .", "A dog runs .")
    write_lines(tmp_path / "text.en", ["C'est ça.", *ENGLISH[1:]])
    assert (first(), first("data.source_language=fr")) == ("c &apos;est ça .", "c&apos; est ça .")


def with_nan():
    maps = features()
    maps[5, 3, 3, 3] = np.nan
    return maps


FAULTS = {
    "short target": (lambda f: write_lines(f / "text.de", GERMAN[:7]), ["8  ", "7  ", "text.en", "text.de"]),
    "short features": (lambda f: np.save(f / "maps.npy", features(6)), ["8  ", "6  ", "maps.npy"]),
    "one number a photo": (lambda f: np.save(f / "maps.npy", np.ones(8)), ["(8,)", "(N, rows, columns, width)"]),
    "NaN in features": (lambda f: np.save(f / "maps.npy", with_nan()), ["maps.npy", "line 6", "NaN"]),
    "Latin-1": (
        lambda f: (f / "text.de").write_bytes("\n".join(GERMAN).encode("latin-1")),
        ["text.de, line 2", "UTF-8"],
    ),
    "empty": (lambda f: [write_lines(f / name, [" "] * 8) for name in ("text.en", "text.de")], ["text.en is empty"]),
    "no file": (lambda f: (f / "text.en").unlink(), ["text.en", "No such file"]),
    "long line": (lambda f: write_lines(f / "text.en", [*ENGLISH[:7], "a " * 251]), ["text.en, line 8", "250 tokens"]),
    "photo: short list": (lambda f: write_lines(f / "photos.txt", ["a.jpg"]), ["8  ", "1  ", "photos.txt"]),
    "photo: missing": (
        lambda f: (f / "photos/Foto 2 é.JPG").unlink(),
        ["photos.txt, line 3", "Foto 2 é.JPG", "data.missing_images=skip"],
    ),
    "photo: broken": (lambda f: (f / "photos/Foto 4 é.JPG").write_text("<html>"), ["photos.txt, line 5", "Foto 4"]),
    "photo: wrong folder": (lambda f: (f / "photos").rename(f / "other"), ["photos.txt", "data.image_dir"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_refusals(fault, tmp_path):
    config = write_corpus(tmp_path, "pre_attention", photos=fault.startswith("photo"))
    spoil, expected = FAULTS[fault]
    spoil(tmp_path)
    message = refusal(*train_arguments(config, tmp_path / "run"))
    assert all(part in message for part in expected), message
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("row", "policy", "kept"),
    [("text_only", "error", 8), ("text_only", "skip", 7), ("pre_attention", "skip", 7), ("pre_attention", "mask", 8)],
)
def test_missing_photos(row, policy, kept, tmp_path):
    config = load_config(write_corpus(tmp_path, row, photos=True), [f"data.missing_images={policy}"])
    (tmp_path / "photos/Foto 0 é.JPG").unlink()
    for split in load_corpus(config, tmp_path).splits().values():
        assert len(split.source) == kept and split.source[-7] == "two girls are playing in the snow ."
        if row != "text_only":
            assert [photo and photo.name[5] for photo in split.photos] == [None, *"1234567"][-kept:]


def test_multi30k_has_the_official_sizes(multi30k):
    corpus = load_corpus(load_config("text_only.yaml"), multi30k)
    assert [len(split.source) for split in corpus.splits().values()] == [29000, 1014, 1000]
    assert [len(set(" ".join(side).split())) for side in (corpus.train.source, corpus.train.target)] == [10210, 18722]
    assert sum(len(line.split()) for line in corpus.test.references) == 12103


def test_a_newer_or_damaged_run_is_refused(text_run, tmp_path):
    for path in text_run.glob("*.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    (tmp_path / "model.safetensors").write_bytes((text_run / "model.safetensors").read_bytes()[:-9])
    assert "model.safetensors is missing or damaged" in refusal("translate", tmp_path, "--text", "A dog.")
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    assert "Upgrade mmnmt" in refusal("translate", tmp_path, "--text", "A dog.")
    assert "Upgrade mmnmt" in refusal(*train_arguments(text_run.parent / "own.yaml", tmp_path))
