"""Checks a request's photos, and brings those that the graph cannot decode into a form that it can."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import MAX_PIXELS, Header, check_photo, load_photo, read_header
from mmnmt_tf.serving.protocol import TooLargeError
from mmnmt_tf.serving.turns import taking_turns

_LARGE_PIXELS = 16_000_000
_PREVIEW_SIDE = 1024

# glibc gives blocks of this size back to the system. Pillow's usual 16 MB would stay with each thread that used them.
Image.core.set_block_size(64 << 20)


def any_is_large(headers: list[Header | None]) -> bool:
    """Decoding needs some 12 bytes a pixel."""
    return any(header and header.pixels > _LARGE_PIXELS for header in headers)


def preview(encoded: bytes) -> bytes:
    """A JPEG of the photo as the model gets it: upright, and on white."""
    with _naming(0), taking_turns(any_is_large([read_header(encoded)])):
        image = Image.fromarray(load_photo(encoded))
        image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def read_headers(photos: list[bytes]) -> list[Header | None]:
    """None for an absent photo. This decodes nothing."""
    headers = []
    for row, encoded in enumerate(photos):
        if encoded and encoded.isascii() and encoded.decode().isprintable():
            raise InputError(f'image[{row}] is text, not a photo. Send the file\'s bytes as {{"b64": "..."}}.')
        with _naming(row):
            headers.append(read_header(encoded) if encoded else None)
    if sum(header.pixels for header in headers if header and not header.decodable_in_graph) > MAX_PIXELS:
        raise TooLargeError(
            f"The GIF, TIFF, AVIF, HEIC and animated photos of one request may have {MAX_PIXELS:,} pixels together. "
            "Split it."
        )
    return headers


def for_graph(encoded: bytes, header: Header | None, row: int) -> bytes:
    """The graph checks too, but cannot say which photo of a batch was at fault."""
    with _naming(row):
        if header is None:
            return b""
        if header.decodable_in_graph:
            check_photo(encoded)
            return encoded
        converted = io.BytesIO()
        Image.fromarray(load_photo(encoded)).save(converted, "PNG", compress_level=1)
        return converted.getvalue()


@contextmanager
def _naming(row: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"image[{row}]: {str(error).replace(' given in memory', '')}") from None
