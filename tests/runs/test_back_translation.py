"""tools/back_translate.py on a folder in Multi30K's layout."""

import gzip
import shutil

import pytest

from mmnmt_tf import InputError
from mmnmt_tf.config import load_config
from mmnmt_tf.data.corpus import load_corpus
from tests.corpora import ENGLISH, GERMAN, output, write_lines
from tests.images.fixtures import picture
from tools.back_translate import back_translate

TINY = """model.hidden_size=32 model.embedding_size=32 model.feed_forward_size=64 model.encoder_layers=1
model.decoder_layers=1 model.dropout=0 text.subword_size=500 train.optimizer=adam train.learning_rate=5e-3
train.warmup_steps=10 train.decay_steps=150 train.precision=float32 train.xla=false"""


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
        write_gzip(folder / f"data/task2/raw/train.{k}.de.gz", GERMAN[k:] + GERMAN[:k])
    return folder


@pytest.mark.slow
def test_each_description_gets_its_english_and_its_photo(data, tmp_path):
    config = load_config(back_translate(data, tmp_path / "out", TINY.split()))
    pairs = load_corpus(config, data).train
    expected = [(ENGLISH[(n + k) % 8], GERMAN[(n + k) % 8], f"{n}.jpg") for k in range(6) for n in range(8)]
    assert list(zip(pairs.source, pairs.target, (photo.name for photo in pairs.photos), strict=True)) == expected
    assert config.data.extra_data == "task 2"


def test_a_short_file_is_refused_before_training(data, tmp_path):
    write_gzip(data / "data/task2/raw/train.4.de.gz", GERMAN[:7])
    with pytest.raises(InputError, match=r"train\.4\.de\.gz"):
        back_translate(data, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_extra_data_is_named_beside_the_scores(data, text_run, tmp_path):
    config = shutil.copytree(text_run, tmp_path / "run") / "config.yaml"
    config.write_text(config.read_text().replace("extra_data: null", "extra_data: task 2"))
    assert "run (with task 2) | 2016 |" in output("test", config.parent, "--data", data)
