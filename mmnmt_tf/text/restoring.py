"""After search: checks that each literal was written once, and puts the literals back."""

import tensorflow as tf

from mmnmt_tf.text.symbols import COPIED

PENALTY = 1.0  # for each placeholder that is missing or one too many. Rivals in a beam differ by far less.


def faults(pieces: tf.Tensor, literals: tf.Tensor) -> tf.Tensor:
    """What to take off the score of each hypothesis (sentences, n, time), for literals (sentences, placeholders)."""
    written = tf.reduce_sum(_placeholders_in(pieces, literals), axis=2)  # (sentences, n, placeholders)
    wanted = tf.cast(tf.not_equal(literals, ""), tf.int32)[:, None]
    return PENALTY * tf.cast(tf.reduce_sum(tf.abs(written - wanted), axis=2), tf.float32)


def with_literals(pieces: tf.Tensor, literals: tf.Tensor) -> tf.Tensor:
    """The pieces (sentences, n, time) with a literal for each placeholder, and nothing for one that comes again."""
    found = _placeholders_in(pieces, literals)  # (sentences, n, time, placeholders)
    again = tf.reduce_max(found * tf.cumsum(found, axis=2), axis=3) > 1
    texts = tf.gather(literals, tf.argmax(found, axis=3), batch_dims=1)
    return tf.where(tf.reduce_max(found, axis=3) > 0, tf.where(again, "", texts), pieces)


def with_missing(lines: tf.Tensor, pieces: tf.Tensor, literals: tf.Tensor) -> tf.Tensor:
    """Adds the literals that the pieces lack to the lines (sentences, n), before the final stop."""
    missing = (
        tf.equal(tf.reduce_sum(_placeholders_in(pieces, literals), axis=2), 0) & tf.not_equal(literals, "")[:, None]
    )
    added = tf.strings.reduce_join(tf.where(missing, " " + literals[:, None], ""), axis=2)
    body = tf.strings.regex_replace(lines, "[.!?]$", "")
    stop = tf.strings.regex_replace(lines, "^.*?([.!?]?)$", r"\1")
    return tf.strings.strip(body + added + stop)


def _placeholders_in(pieces: tf.Tensor, literals: tf.Tensor) -> tf.Tensor:
    """Literals have a column for each placeholder, and with a pretrained model one for each tag's symbol too."""
    return tf.cast(tf.equal(pieces[..., None], COPIED[: literals.shape[1]]), tf.int32)
