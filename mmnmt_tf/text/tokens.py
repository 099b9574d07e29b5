"""The tokens of a whole batch as one list, which lets a rule about neighbours be a few ops."""

from typing import NamedTuple

import tensorflow as tf

CUT = "\x1f"  # parts tokens, since no text holds it
matches = tf.strings.regex_full_match


class Tokens(NamedTuple):
    text: tf.Tensor  # string (N,)
    line: tf.Tensor  # int64 (N,)
    line_count: tf.Tensor

    @classmethod
    def of(cls, lines: tf.Tensor, separator: str = "") -> Tokens:
        """Split at `separator`, or at white space. No token is empty."""
        indices, text, _ = tf.raw_ops.StringSplitV2(input=lines, sep=separator)
        kept = tf.where(tf.not_equal(text, ""))[:, 0]
        return cls(tf.gather(text, kept), tf.gather(indices[:, 0], kept), tf.size(lines))

    @classmethod
    def matching(cls, lines: tf.Tensor, pattern: str) -> Tokens:
        """Cut after each match."""
        return cls.of(tf.strings.regex_replace(lines, pattern, rf"\0{CUT}"), CUT)

    def previous(self, values: tf.Tensor, default: str | bool) -> tf.Tensor:
        return self.neighbour(values, -1, default)

    def following(self, values: tf.Tensor, default: str | bool) -> tf.Tensor:
        return self.neighbour(values, 1, default)

    def is_first(self) -> tf.Tensor:
        return shifted(self.line, -1, -1) != self.line

    def neighbour(self, values: tf.Tensor, step: int, default: str | bool) -> tf.Tensor:
        """For each token, the value of the one that stands `step` places after it in its line."""
        return tf.where(shifted(self.line, step, -1) == self.line, shifted(values, step, default), default)

    def count_in_line(self, flags: tf.Tensor) -> tf.Tensor:
        """For each line, how many of its tokens have the flag."""
        return tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), self.line, self.line_count)

    def any_in_line(self, flags: tf.Tensor) -> tf.Tensor:
        """For each token, whether any in its line has the flag."""
        return tf.gather(self.count_in_line(flags), self.line) > 0

    def running_count(self, flags: tf.Tensor) -> tf.Tensor:
        """For each token, how many in its line have the flag, up to and including it."""
        in_earlier_lines = tf.cumsum(self.count_in_line(flags), exclusive=True)
        return tf.cumsum(tf.cast(flags, tf.int32)) - tf.gather(in_earlier_lines, self.line)

    def join(self, text: tf.Tensor, separator: str) -> tf.Tensor:
        """One string for each line."""
        return join_groups(text, self.line, self.line_count, separator)


def join_groups(text: tf.Tensor, group: tf.Tensor, count: tf.Tensor, separator: str = "") -> tf.Tensor:
    return tf.ensure_shape(tf.strings.unsorted_segment_join(text, group, count, separator), [None, *text.shape[1:]])


def space_before(text: tf.Tensor) -> tf.Tensor:
    return tf.where(matches(text, " .*"), " ", "")


def shifted(values: tf.Tensor, step: int, fill: str | int) -> tf.Tensor:
    edge = tf.constant([fill] * abs(step), values.dtype)
    return tf.concat([values, edge], 0)[step:] if step > 0 else tf.concat([edge, values], 0)[:step]


def folded(text: tf.Tensor) -> tf.Tensor:
    """In lower case and with plain quotes and dashes, so that all ways of typing a caption mean the same."""
    for pattern, plain in (("[‘’‚´`]", "'"), ("[“”„«»]", '"'), ("[–—]", "-"), ("…", "...")):
        text = tf.strings.regex_replace(text, pattern, plain)
    return tf.strings.lower(text, encoding="utf-8")
