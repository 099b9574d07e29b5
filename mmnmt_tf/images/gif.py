"""Decodes a GIF's first frame inside a graph, with white where it is transparent.

TensorFlow's decoder gives black there, and no alpha. So it gets a copy of the file in which the transparent colour is
an opaque white. The offsets are those of the GIF89a specification.
"""

import tensorflow as tf

_EXTENSION, _CONTROL = 0x21, 0xF9  # a control extension says which colour of the next frame is transparent
_HEADER_BYTES, _FRAME_HEADER_BYTES = 13, 10
_MOST_BLOCKS = 10_000  # before the first frame, so that no file can take long
_BYTES = [bytes([value]) for value in range(256)]


def decode_on_white(encoded: tf.Tensor) -> tf.Tensor:
    """uint8 (height, width, 3)."""
    data = tf.io.decode_raw(encoded, tf.uint8)
    frame, control = _first_frame(data)

    def on_white() -> tf.Tensor:
        has_own_palette = _byte(data, frame + 9) >= 0x80
        palette = tf.where(has_own_palette, frame + _FRAME_HEADER_BYTES, _HEADER_BYTES)
        flags, transparent = _byte(data, tf.where(has_own_palette, frame + 9, 10)), _byte(data, control + 6)
        whitened = _overwritten(encoded, palette + 3 * transparent, tf.constant(b"\xff\xff\xff"))
        opaque = _overwritten(whitened, control + 3, tf.gather(_BYTES, _byte(data, control + 3) - 1))
        # A transparent colour may lie beyond the palette, and then no valid pixel has it.
        return _on_canvas(tf.where(3 * transparent < _palette_bytes(flags), opaque, encoded), data, frame)

    has_transparency = (control > 0) & (_byte(data, control + 3) % 2 == 1) & (frame < tf.size(data))
    return tf.cond(has_transparency, on_white, lambda: _decode(encoded))


def _first_frame(data: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where it starts, and where its control extension does, or 0. An extension is a chain of blocks with lengths."""

    def step(at: tf.Tensor, inside: tf.Tensor, control: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        control = tf.where(~inside & (_byte(data, at + 1) == _CONTROL), at, control)
        length = tf.where(inside, _byte(data, at), 1)  # an extension opens with two bytes, and ends at an empty block
        return at + 1 + length, length > 0, control

    frame, _, control = tf.while_loop(
        lambda at, inside, _: (at < tf.size(data)) & (inside | (_byte(data, at) == _EXTENSION)),
        step,
        (_HEADER_BYTES + _palette_bytes(_byte(data, 10)), tf.constant(False), tf.constant(0)),
        maximum_iterations=_MOST_BLOCKS,
    )
    return frame, control


def _on_canvas(encoded: tf.Tensor, data: tf.Tensor, frame: tf.Tensor) -> tf.Tensor:
    """The frame may be smaller than the picture. TensorFlow would cut the picture down to it."""

    def rows_and_columns(at: tf.Tensor | int) -> tf.Tensor:
        return tf.stack([_byte(data, at + step) + 256 * _byte(data, at + step + 1) for step in (2, 0)])

    canvas = rows_and_columns(6)
    corner = tf.minimum(rows_and_columns(frame + 1), canvas)
    size = tf.minimum(rows_and_columns(frame + 5), canvas - corner)
    pixels = _decode(_overwritten(encoded, frame + 1, tf.constant(bytes(4))))[: size[0], : size[1]]
    margins = tf.stack([corner, canvas - corner - size], axis=1)
    return tf.pad(pixels, tf.concat([margins, [[0, 0]]], axis=0), constant_values=255)


def _palette_bytes(flags: tf.Tensor) -> tf.Tensor:
    return tf.where(flags >= 0x80, 3 * 2 ** (flags % 8 + 1), 0)


def _byte(data: tf.Tensor, at: tf.Tensor | int) -> tf.Tensor:
    """An offset past the end reads the last byte."""
    return tf.cast(data[tf.minimum(at, tf.size(data) - 1)], tf.int32)


def _overwritten(encoded: tf.Tensor, at: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    size = tf.strings.length(encoded)
    rest = tf.strings.substr(encoded, tf.minimum(at + tf.strings.length(new), size), size)
    return tf.strings.substr(encoded, 0, at) + new + rest


def _decode(encoded: tf.Tensor) -> tf.Tensor:
    return tf.io.decode_image(encoded, 3, expand_animations=False)
