from PIL import Image

from mmnmt_tf.evaluation.words import whole_words
from tests.corpora import output, photos_of


def test_explain_draws_any_text(photo_run, text_run, tmp_path):
    photo, sizes = photos_of(photo_run.parent)[0], []
    for run in (photo_run, text_run):
        assert output(
            "explain", run, "--text", r"A dog runs $\x$.", "--image", photo, "--out", tmp_path / "a.png"
        ).strip()
        sizes.append(Image.open(tmp_path / "a.png").size)
    assert sizes[0][0] > sizes[1][0], "only a multimodal model has panels of the photo"


def test_explain_joins_pieces_into_whole_words():
    words, members = whole_words(["▁man", "▁&", "apos", ";", "s", "▁", "l", "ush", "▁&quot;", "</s>"])
    assert words == ["man's", "lush", '"', "</s>"] and members.argmax(axis=0).tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 2, 3]
