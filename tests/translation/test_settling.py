"""A job's review leaves out the ambiguous words that a photo has settled."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmnmt_tf.pretrained.meaning_tables import ambiguous_words
from mmnmt_tf.runtime import without_graphs
from tests.corpora import output, write_lines
from tests.pretrained.test_en_de_small import NAME, like_a_photo_of


@pytest.mark.slow
def test_only_a_photo_that_shows_the_meaning_settles_a_word(tmp_path, monkeypatch):
    descriptions = [each.description for each in ambiguous_words("de")["bat"]] + ["a female teacher"]
    encoded = []

    class ByName:
        def __init__(self, weights):
            pass

        def features(self, photos):
            encoded.extend(photo.stem for photo in photos)
            return np.float16([like_a_photo_of(descriptions[int(photo.stem)]) for photo in photos])[:, None, None]

    monkeypatch.setattr("mmnmt_tf.translation.photo_inputs.Extractor", ByName)
    monkeypatch.setattr("mmnmt_tf.translation.photo_inputs.PhotoInputs.weights", lambda self: "")
    monkeypatch.chdir(tmp_path)
    for number in range(3):
        Image.new("RGB", (8, 8)).save(f"{number}.png")
    rows = ["A bat.,", "A bat.,0.png", "A bat.,1.png", "A bat.,2.png", "A bat in the air.,1.png"]
    with without_graphs():
        text = output("translate", NAME, "--table", write_lines(Path("t.csv"), ["en,image", *rows]))
    notes = [row["review"].split("; ") for row in csv.DictReader(io.StringIO(text))]
    assert ["ambiguous: bat" in each for each in notes] == [True, False, False, True, False]
    assert encoded == ["0", "1", "2"]
