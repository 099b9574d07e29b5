"""tools/back_translate.py on a folder in Multi30K's layout."""

import gzip
import shutil
from pathlib import Path

import pytest

from mmnmt_tf import InputError, train
from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from tests.corpora import ENGLISH, GERMAN, output, write_lines
from tests.images.fixtures import picture
from tools.back_translate import back_translate

TINY = """model.hidden_size=32 model.embedding_size=32 model.feed_forward_size=64 model.encoder_layers=1
model.decoder_layers=1 model.dropout=0 text.subword_size=500 train.optimizer=adam train.learning_rate=5e-3
train.warmup_steps=10 train.decay_steps=150 train.precision=float32 train.xla=false"""
REVERSED = "data.source_language=de data.target_language=en text.literals=false decode.split_sentences=false"


def write_gzip(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress("\n".join(lines).encode()))


@pytest.fixture
def data(tmp_path):
    """In task 2's k-th file, photo n has the description of photo n + k."""
    folder = tmp_path / "multi30k"
    (folder / "data/task1/image_splits").mkdir(parents=True)
    (folder / "images").mkdir()
    for index in range(8):
        picture(index).save(folder / f"images/{index}.jpg")
    for stem in ("train", "val", "test_2016_flickr"):
        write_lines(folder / f"data/task1/image_splits/{stem}.txt", [f"{index}.jpg" for index in range(8)])
        write_gzip(folder / f"data/task1/raw/{stem}.en.gz", ENGLISH)
        write_gzip(folder / f"data/task1/raw/{stem}.de.gz", GERMAN)
    for k in range(1, 6):
        write_gzip(folder / f"data/task2/raw/train.{k}.en.gz", ENGLISH[k:] + ENGLISH[:k])
        write_gzip(folder / f"data/task2/raw/train.{k}.de.gz", GERMAN[k:] + GERMAN[:k])
    return folder


def triples(config, data):
    pairs = load_corpus(load_config(config), data).train
    return list(zip(pairs.source, pairs.target, (photo and photo.name for photo in pairs.photos), strict=True))


@pytest.mark.slow
def test_each_description_gets_its_translation_and_its_photo(data, tmp_path):
    for name, settings in (("de-en", f"{TINY} {REVERSED}"), ("en-de", TINY)):
        train("transformer_text_only.yaml", data=data, out=tmp_path / name, overrides=settings.split())
        config = back_translate([tmp_path / name], data, tmp_path / "out")
    own, *new = ([(ENGLISH[(n + k) % 8], GERMAN[(n + k) % 8], f"{n}.jpg") for n in range(8)] for k in range(6))
    without_photos = [(source, target, None) for source, target, _ in own]
    assert triples(config, data) == own + without_photos + 2 * [each for file in new for each in file]
    assert load_config(config).data.extra_data == "task 2"


def test_a_description_with_a_literal_is_left_out_with_its_photo(data, tmp_path):
    for k in range(1, 6):
        write_gzip(data / f"data/task2/raw/train.{k}.en.gz", ["A dog runs.", "A blorf runs."] * 4)
    with_literals = Path(__file__).parents[1] / "released/format-2/transformer-finished"
    new = triples(back_translate([with_literals], data, tmp_path / "out", beam=1), data)[16:]
    assert [(source, photo) for source, _, photo in new] == [("A dog runs.", f"{n}.jpg") for n in (0, 2, 4, 6)] * 5
    assert all(target.startswith("Ein Hund") for _, target, _ in new)


def test_a_short_file_is_refused(data, text_run, tmp_path):
    write_gzip(data / "data/task2/raw/train.4.en.gz", ENGLISH[:7])
    with pytest.raises(InputError, match=r"train\.4\.en\.gz"):
        back_translate([text_run], data, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_extra_data_is_named_beside_the_scores(data, text_run, tmp_path):
    config = shutil.copytree(text_run, tmp_path / "run") / "config.yaml"
    config.write_text(config.read_text().replace("extra_data: null", "extra_data: task 2"))
    assert "run (with task 2) | 2016 |" in output("test", config.parent, "--data", data)
