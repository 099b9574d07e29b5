import pytest
import tensorflow as tf

from mmnmt_tf.text.splitting import abbreviations_of, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["A dog runs.", "Two women sit!", "does a boy jump?", "#yes"],
        ["Dr. Meyer and J. R. Smith wear No. 5 in the U.S. today."],
        ["DR. MEYER SAYS NO.", "A DOG PAYS 2.50 AT EXAMPLE.COM."],
        ['A sign says "Stop!" and a dog waits... and waits.', 'It says "Go."', "It goes."],
        [""],
    ],
)
def test_a_line_splits_into_its_sentences(sentences):
    text, line, _ = split_sentences(tf.constant(["", " ".join(sentences), "One. Two."]), abbreviations_of("en"))
    assert [each.decode() for each in text.numpy()] == ["", *sentences, "One.", "Two."]
    assert line.numpy().tolist() == [0, *[1] * len(sentences), 2, 2]
