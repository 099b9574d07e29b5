"""Decodes and resizes a photo inside a graph, with core TensorFlow ops, as `load_photo` does outside."""

import tensorflow as tf

from mmnmt_tf.images import gif
from mmnmt_tf.images.photos import MAX_PIXELS, MAX_SIDE, SIDE, TOO_LARGE

_UNKNOWN = "The image is broken, or is not a JPEG, PNG, WebP, BMP or GIF file."
_TOO_LARGE = f"The image {TOO_LARGE}"
_PALETTE_BMP = "The image is a BMP of fewer than 24 bits a pixel. Save it as PNG."
_ORIENTATION_TAG = 0x0112
_STRIP_ROWS = 64
_EXIF_BYTES = 1 << 16  # The most that a JPEG segment holds.


def resize(pixels: tf.Tensor) -> tf.Tensor:
    """uint8 (height, width, 3) -> float32 (224, 224, 3): the whole picture, for training and the export alike."""
    return tf.image.resize(pixels, (SIDE, SIDE), method="bilinear", antialias=True)


@tf.function(input_signature=[tf.TensorSpec((), tf.string)], autograph=False)
def decode_photo(encoded: tf.Tensor) -> tf.Tensor:
    """An image file's bytes -> float32 RGB in 0..255, (224, 224, 3). A bad file is an InvalidArgumentError."""
    formats = [
        (_has(encoded, 0, b"\xff\xd8\xff"), lambda: _jpeg(encoded)),
        (_has(encoded, 0, b"\x89PNG"), lambda: _png(encoded)),
        (_has(encoded, 0, b"RIFF") & _has(encoded, 8, b"WEBP"), lambda: _webp(encoded)),
        (_has(encoded, 0, b"GIF8"), lambda: _gif(encoded)),
        (_has(encoded, 0, b"BM"), lambda: _bmp(encoded)),
    ]
    known = tf.stack([matches for matches, _ in formats])
    with tf.control_dependencies([tf.Assert(tf.reduce_any(known), [_UNKNOWN])]):
        index = tf.argmax(known, output_type=tf.int32)
    pixels = tf.switch_case(index, [decode for _, decode in formats])
    return resize(tf.ensure_shape(pixels, (None, None, 3)))


def _jpeg(encoded: tf.Tensor) -> tf.Tensor:
    shape = tf.image.extract_jpeg_shape(encoded, tf.int64)
    # The default, fast DCT moves the maps by several percent against Pillow's.
    pixels = tf.io.decode_jpeg(_within_limit(encoded, shape[0], shape[1]), 3, dct_method="INTEGER_ACCURATE")
    return _upright(pixels, _after(encoded, b"Exif\0\0"))


def _png(encoded: tf.Tensor) -> tf.Tensor:
    width, height = tf.unstack(_numbers(encoded, [16, 20], 4, big_endian=True))
    pixels = tf.io.decode_png(_within_limit(encoded, height, width), 4)
    # For an opaque PNG of fewer than 8 bits, the decoder makes up an alpha that is almost transparent.
    opaque = (_numbers(encoded, [24], 1)[0] < 8) & (tf.size(tf.strings.split(encoded, b"tRNS", maxsplit=1)) == 1)
    pixels = tf.cond(opaque, lambda: pixels[..., :3], lambda: _on_white(pixels))
    return _upright(pixels, _after(encoded, b"eXIf"))


def _webp(encoded: tf.Tensor) -> tf.Tensor:
    # The extended, lossless and lossy headers each keep the size in their own way.
    extended = _numbers(encoded, [24, 27], 3) + 1
    lossless = _numbers(encoded, [21], 4) // [1, 1 << 14] % (1 << 14) + 1
    lossy = _numbers(encoded, [26, 28], 2) % (1 << 14)
    size = tf.where(_has(encoded, 12, b"VP8X"), extended, tf.where(_has(encoded, 12, b"VP8L"), lossless, lossy))
    pixels = tf.io.decode_image(_within_limit(encoded, size[1], size[0]), expand_animations=False)
    pixels = tf.cond(tf.shape(pixels)[2] == 4, lambda: _on_white(pixels), lambda: pixels)
    return _upright(pixels, _after(encoded, b"EXIF")[4:])


def _gif(encoded: tf.Tensor) -> tf.Tensor:
    width, height = tf.unstack(_numbers(encoded, [6, 8], 2))
    return gif.decode_on_white(_within_limit(encoded, height, width))


def _bmp(encoded: tf.Tensor) -> tf.Tensor:
    width, height = tf.unstack(_numbers(encoded, [18, 22], 4))
    height = tf.minimum(height, (1 << 32) - height)  # Negative when the rows run from the top.
    encoded = _within_limit(encoded, height, width)
    # The decoder would take a palette's indices for shades of grey.
    with tf.control_dependencies([tf.Assert(_numbers(encoded, [28], 2)[0] >= 24, [_PALETTE_BMP])]):
        return tf.io.decode_bmp(encoded, 3)


def _within_limit(encoded: tf.Tensor, height: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """`encoded`, once the size in its header has passed: the decoder must not allocate before that."""
    area = tf.cast(height, tf.float64) * tf.cast(width, tf.float64)
    fits = (area <= MAX_PIXELS) & (tf.maximum(height, width) <= MAX_SIDE)
    with tf.control_dependencies([tf.Assert(area > 0, [_UNKNOWN]), tf.Assert(fits, [_TOO_LARGE])]):
        return tf.identity(encoded)


def _on_white(rgba: tf.Tensor) -> tf.Tensor:
    """A strip at a time, since each op makes a copy that is twice as wide as the pixels."""

    def blend(top: tf.Tensor, strips: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        strip = tf.cast(rgba[top : top + _STRIP_ROWS], tf.uint16)
        colour, alpha = strip[..., :3], strip[..., 3:]
        blended = tf.cast((colour * alpha + 255 * (255 - alpha) + 127) // 255, tf.uint8)
        return top + _STRIP_ROWS, strips.write(top // _STRIP_ROWS, blended)

    height = tf.shape(rgba)[0]
    strips = tf.TensorArray(tf.uint8, size=-(-height // _STRIP_ROWS), infer_shape=False, element_shape=[None, None, 3])
    return tf.while_loop(lambda top, _: top < height, blend, (0, strips), parallel_iterations=1)[1].concat()


def _upright(pixels: tf.Tensor, exif: tf.Tensor) -> tf.Tensor:
    """Turn the picture as the orientation, 1 to 8, in the first directory of its EXIF block says."""
    big_endian = _read(exif, [0], 1, False)[0] == ord("M")
    is_exif = _read(exif, [2], 2, big_endian)[0] == 42
    directory = _read(exif, [4], 4, big_endian)
    count = _read(exif, directory, 2, big_endian)[0]
    entries = directory + 2 + 12 * tf.range(count)
    is_orientation = is_exif & (_read(exif, entries, 2, big_endian) == _ORIENTATION_TAG)
    orientation = tf.reduce_max(tf.where(is_orientation, _read(exif, entries + 8, 2, big_endian), 0))

    def among(*values: int) -> tf.Tensor:
        return tf.reduce_any(orientation == tf.constant(values, tf.int64))

    pixels = tf.transpose(pixels, tf.where(among(5, 6, 7, 8), [1, 0, 2], [0, 1, 2]))
    return tf.reverse(pixels, tf.where([among(3, 4, 7, 8), among(2, 3, 6, 7)])[:, 0])


def _has(encoded: tf.Tensor, offset: int, mark: bytes) -> tf.Tensor:
    # The padding keeps substr within a file that is too short.
    return tf.strings.substr(tf.strings.substr(encoded, 0, 16) + " " * 16, offset, len(mark)) == mark


def _after(encoded: tf.Tensor, mark: bytes) -> tf.Tensor:
    """The bytes after the first `mark`, as uint8, padded with zeros; all zeros if there is no mark."""
    rest = tf.strings.split(tf.strings.join([encoded, mark]), mark, maxsplit=1)[1]
    return tf.io.decode_raw(rest, tf.uint8, fixed_length=_EXIF_BYTES)


def _numbers(encoded: tf.Tensor, offsets: list[int], size: int, big_endian: bool = False) -> tf.Tensor:
    return _read(tf.io.decode_raw(encoded, tf.uint8, fixed_length=32), offsets, size, big_endian)


def _read(data: tf.Tensor, offsets: tf.Tensor | list[int], size: int, big_endian: tf.Tensor | bool) -> tf.Tensor:
    """The unsigned integers of `size` bytes at each offset. An offset past the end reads the last byte."""
    places = tf.cast(offsets, tf.int64)[:, None] + tf.range(size, dtype=tf.int64)
    digits = tf.gather(data, tf.minimum(places, tf.size(data, tf.int64) - 1))
    values = tf.constant([256**place for place in range(size)], tf.int64)
    return tf.reduce_sum(tf.cast(digits, tf.int64) * tf.where(big_endian, values[::-1], values), axis=1)
