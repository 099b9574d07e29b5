import struct

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from mmnmt_tf.images.graph import decode_photo, resize
from mmnmt_tf.images.photos import load_photo
from tests.images.fixtures import encode, exif, picture, png_claiming

RGB = picture()
RGBA = Image.merge("RGBA", [*RGB.split(), picture(1).convert("L")])
FILES = {
    "JPEG": encode(RGB, "JPEG"),
    "large JPEG": encode(picture(0, 701, 333), "JPEG"),
    "one pixel": encode(picture(0, 1, 1), "JPEG"),
    "progressive JPEG": encode(RGB, "JPEG", progressive=True),
    "grey JPEG": encode(RGB.convert("L"), "JPEG"),
    "JPEG with broken EXIF": encode(RGB, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\xff"),
    "PNG": encode(RGB, "PNG"),
    "alpha PNG": encode(RGBA, "PNG"),
    "grey alpha PNG": encode(RGBA.convert("LA"), "PNG"),
    "1-bit PNG": encode(RGB.convert("1"), "PNG"),
    "16-bit PNG": encode(Image.fromarray(np.asarray(RGB.convert("L")).astype(np.uint16) * 251), "PNG"),
    "palette PNG": encode(RGB.quantize(), "PNG"),
    "4-bit palette PNG": encode(RGB.quantize(8), "PNG"),
    "transparent palette PNG": encode(RGB.quantize(8), "PNG", transparency=2),
    "turned PNG": encode(RGB, "PNG", exif=exif(6)),
    "WebP": encode(RGB, "WEBP"),
    "lossless WebP": encode(RGB, "WEBP", lossless=True),
    "alpha WebP": encode(RGBA, "WEBP"),
    "turned WebP": encode(RGB, "WEBP", exif=exif(6)),
    "BMP": encode(RGB, "BMP"),
    "GIF": encode(RGB, "GIF"),
    "animated GIF": encode(RGB, "GIF", save_all=True, append_images=[picture(2)]),
    "transparent GIF": encode(RGB.quantize(8), "GIF", transparency=2),
    "transparent GIF with a comment": encode(
        RGB.quantize(8), "GIF", transparency=0, comment=b"!\xf9\x04," * 99, loop=0
    ),
    "transparent GIF with its own palette": encode(RGB.quantize(), "GIF", transparency=9, include_color_table=True),
    "GIF with transparent black": encode(RGB.convert("1").convert("P"), "GIF", transparency=0),
    "GIF that is transparent later": encode(RGB, "GIF", save_all=True, append_images=[RGBA], duration=50),
    **{f"JPEG turned {n}{end}": encode(RGB, "JPEG", exif=exif(n, end)) for n in range(10) for end in "<>"},
}


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", FILES)
def test_the_graph_sees_what_pillow_sees(name):
    np.testing.assert_array_equal(decode_photo(FILES[name]), resize(load_photo(FILES[name])))


def test_cmyk_differs_only_by_rounding():
    encoded = encode(Image.frombytes("CMYK", RGBA.size, RGBA.tobytes()), "JPEG")
    np.testing.assert_allclose(decode_photo(encoded), resize(load_photo(encoded)), atol=1.01)


def test_real_photos_agree(multi30k):
    for path in sorted((multi30k / "images").iterdir())[:20]:
        np.testing.assert_array_equal(decode_photo(path.read_bytes()), resize(load_photo(path)))


def test_resizing_is_antialiased_bilinear_without_a_crop():
    noise = np.random.default_rng(0).integers(0, 256, (500, 700, 3), np.uint8)
    expected = Image.fromarray(noise).resize((224, 224), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resize(noise), np.asarray(expected), atol=1.01)


@pytest.mark.parametrize("name", ["JPEG", "progressive JPEG", "PNG", "WebP", "BMP", "GIF"])
def test_cut_files_are_refused(name):
    for length in (0, 1, 5, 14, 40, len(FILES[name]) * 3 // 4):
        with pytest.raises(tf.errors.InvalidArgumentError):
            decode_photo(FILES[name][:length])


def patched(name, offset, layout, *values):
    return FILES[name][:offset] + struct.pack(layout, *values) + FILES[name][offset + struct.calcsize(layout) :]


def test_what_lies_around_a_transparent_gifs_first_frame_is_white():
    larger = patched("transparent GIF", 6, "<HH", 90, 70)
    moved = larger.replace(b",\0\0\0\0", b",\7\0\5\0", 1)
    np.testing.assert_array_equal(decode_photo(moved), resize(load_photo(moved)))


OVERSIZED = {
    "JPEG": patched("JPEG", FILES["JPEG"].index(b"\xff\xc0") + 5, ">HH", 9000, 9000),
    "PNG": png_claiming(2**31 - 1, 2**31 - 1),
    "long PNG": png_claiming(79_000_000, 1),
    "WebP": patched("WebP", 26, "<HH", 9000, 9000),
    "lossless WebP": patched("lossless WebP", 21, "<I", 9000 << 14 | 9000),
    "extended WebP": patched("alpha WebP", 24, "<HxHx", 9000, 9000),
    "BMP": patched("BMP", 18, "<ii", 9000, -9000),
    "GIF": patched("GIF", 6, "<HH", 9000, 9000),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_images_are_refused_from_their_header(name):
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than 80,000,000 pixels"):
        decode_photo(OVERSIZED[name])


def test_a_palette_bmp_is_refused_and_not_misread():
    with pytest.raises(tf.errors.InvalidArgumentError, match="Save it as PNG"):
        decode_photo(encode(RGB.quantize(), "BMP"))
