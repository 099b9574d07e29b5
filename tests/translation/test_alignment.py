"""A line's attention is its sentences', each in a block of its own."""

import numpy as np
import pytest
import tensorflow as tf

from mmnmt_tf.translation.alignment import Alignment, by_line


def random_sentences(sources, targets):
    """Of these lengths."""
    read, written = (tf.sequence_mask(each).numpy() for each in (sources, targets))
    weights = np.random.default_rng(0).random((len(sources), max(targets), max(sources)), np.float32) * read[:, None]
    pieces = (tf.where(each, "a", "") for each in (read, written))
    return Alignment(*pieces, {"words": tf.constant(weights)}, tf.fill([len(sources)], ""))


@pytest.mark.parametrize("targets", [[3, 0, 6, 1, 2], [0] * 5])
def test_each_sentence_has_its_block(targets):
    sources, line = [2, 1, 5, 4, 3], [0, 0, 0, 1, 1]
    sentences = random_sentences(sources, targets)
    found = by_line(sentences, tf.constant(sources), tf.constant(line, tf.int64)).weights["words"]
    expected, corners = np.zeros((2, sum(targets[:3]), sum(sources[:3])), np.float32), np.zeros((2, 2), int)
    for row, height, width, weights in zip(line, targets, sources, sentences.weights["words"], strict=True):
        top, left = corners[row]
        expected[row, top : top + height, left : left + width] = weights[:height, :width]
        corners[row] += height, width
    np.testing.assert_array_equal(found, expected)


def test_many_short_sentences_beside_a_long_one_need_no_more_memory_than_the_result():
    lengths = [2] * 60 + [100]

    @tf.function(autograph=False)
    def sizes(sentences):
        found = by_line(sentences, tf.constant(lengths), tf.zeros(len(lengths), tf.int64))
        steps = [each for each in found.source.graph.get_operations() if each.type not in ("Placeholder", "Identity")]
        return tf.size(found.weights["words"]), [tf.size(made) for step in steps for made in step.outputs]

    result, made = sizes(random_sentences(lengths, lengths))
    assert max(made) == result == 220 * 220
