"""Corpora of tables and of several parts."""

import itertools
from collections import Counter

import numpy as np
import pytest

from mmnmt_tf import InputError
from mmnmt_tf.config import dump_config, load_config
from mmnmt_tf.data.batches import steps
from mmnmt_tf.data.corpus import load_corpus
from tests.corpora import (
    PAIRS,
    photos_of,
    write_corpus,
    write_table,
)


def test_a_table_is_the_same_corpus_as_its_files(tmp_path):
    files = write_corpus(tmp_path, "pre_attention", photos=True)
    rows = [(photo.name, *pair) for photo, pair in zip(photos_of(tmp_path), PAIRS, strict=True)]
    write_table(tmp_path / "rows.csv", "Image;EN;Deutsch", rows)
    config = tmp_path / "table.yaml"
    splits = "".join(f"  {name}: {{table: rows.csv}}\n" for name in ("train", "val", "test"))
    config.write_text(f"extends: pre_attention\ndata:\n  image_dir: photos\n  target_column: deutsch\n{splits}")
    assert load_corpus(load_config(config), tmp_path) == load_corpus(load_config(files), tmp_path)
    write_table(tmp_path / "rows.csv", "Image;EN;Deutsch", [*rows[:2], ("gone.jpg", "A.", "B.")])
    with pytest.raises(InputError, match=r"rows\.csv, line 5: the photo .*gone\.jpg does not exist"):
        load_corpus(load_config(config), tmp_path)


def test_a_list_of_weighted_parts(tmp_path):
    write_corpus(tmp_path)
    write_table(tmp_path / "more.csv", "en;de", [("A cat.", "Eine Katze."), ("A cow.", "Eine Kuh.")])
    listed = "extends: own.yaml\ndata:\n  train:\n    - {source: text.en, target: text.de, weight: 0.5}\n"
    listed += "    - {table: more.csv, weight: 3}\n"
    (path := tmp_path / "list.yaml").write_text(listed)
    config = load_config(path)
    train = load_corpus(config, tmp_path).train
    assert train.source[-2:] == ["a cat .", "a cow ."] and train.weights == [0.5] * 8 + [3] * 2
    path.write_text(dump_config(config))
    assert load_config(path) == config
    path.write_text(listed.replace("weight: 3", "weight: 0"))
    with pytest.raises(InputError, match=r"line 5: weight in part 2 of data\.train is 0"):
        load_config(path)

    planned = steps(lambda _: [[[1]] * 10] * 2, np.zeros(10, bool), 1, 99, None, 0, train.weights)
    seen = Counter(int(pair) for step in itertools.islice(planned, 400) for pair in step.sentences)
    assert [seen[pair] / 400 for pair in range(10)] == pytest.approx(train.weights, abs=0.08)


def test_a_repeated_caption_is_held_out_whole(tmp_path):
    table = write_table(tmp_path / "rows.csv", "en;de", PAIRS * 3)
    corpus = load_corpus(load_config("text_only", [f"data.train.table={table}", "data.hold_out=0.25"]), tmp_path)
    assert (len(corpus.train.source), len(corpus.val.source)) == (18, 6)
    assert not set(corpus.train.source) & set(corpus.val.source)
