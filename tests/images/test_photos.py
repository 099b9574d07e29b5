import runpy
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from mmnmt_tf.errors import InputError
from mmnmt_tf.images import photos
from mmnmt_tf.images.photos import check_photos, load_photo, read_header
from tests.images.fixtures import HEIC, encode, exif, jpeg_with_a_malformed_tag, picture, png_claiming

RGB = np.asarray(picture())
GREY = np.asarray(picture().convert("L"))


@pytest.mark.parametrize(
    ("mode", "kind", "options", "tolerance"),
    [
        ("RGB", "PNG", {}, 0),
        ("RGBA", "PNG", {}, 0),
        ("RGB", "BMP", {}, 0),
        ("RGB", "WEBP", {"lossless": True}, 0),
        ("RGB", "WEBP", {}, 6),
        ("RGB", "GIF", {}, 9),
        ("RGB", "JPEG", {"progressive": True}, 6),
        ("CMYK", "JPEG", {}, 6),
        ("RGB", "TIFF", {"compression": "tiff_lzw"}, 0),
        ("RGB", "AVIF", {}, 6),
    ],
)
def test_every_format_gives_the_picture(mode, kind, options, tolerance):
    pixels = load_photo(encode(picture().convert(mode), kind, **options))
    assert pixels.dtype == np.uint8
    assert np.abs(pixels.astype(int) - RGB).mean() <= tolerance


@pytest.mark.parametrize("stored", [GREY, GREY.astype(np.uint16) * 257])
def test_grey_of_8_and_16_bits(stored):
    np.testing.assert_array_equal(load_photo(encode(Image.fromarray(stored), "PNG")), np.dstack([GREY] * 3))


def test_transparency_shows_white():
    rgba = Image.fromarray(np.array([[[9, 8, 7, 255], [9, 8, 7, 0], [0, 0, 0, 51]]], np.uint8))
    assert load_photo(encode(rgba, "PNG")).tolist() == [[[9, 8, 7], [255] * 3, [204] * 3]]
    palette = Image.frombytes("P", (2, 1), bytes([0, 1]))
    palette.putpalette([1, 2, 3, 4, 5, 6])
    assert load_photo(encode(palette, "PNG", transparency=1)).tolist() == [[[1, 2, 3], [255] * 3]]


@pytest.mark.parametrize(("orientation", "quarter_turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_exif_turns_the_photo(orientation, quarter_turns):
    stored = load_photo(encode(picture(), "JPEG"))
    turned = load_photo(encode(picture(), "JPEG", exif=exif(orientation)))
    np.testing.assert_array_equal(turned, np.rot90(stored, quarter_turns))


@pytest.mark.parametrize("kind", ["TIFF", "AVIF", "WEBP"])
def test_other_formats_are_turned_once(kind):
    turned = load_photo(encode(picture(), kind, exif=exif(6)))
    assert np.abs(turned.astype(int) - np.rot90(RGB, -1)).mean() < 6


def test_heic():
    pixels = load_photo(HEIC)
    assert pixels.shape == (64, 32, 3)
    np.testing.assert_allclose([pixels[5, 5], pixels[-5, 5]], [[255, 0, 0], [0, 0, 255]], atol=6)


def test_without_its_extra_heic_is_refused_with_the_fix(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    load = runpy.run_path(photos.__file__)["load_photo"]
    (tmp_path / "phone.jpg").write_bytes(HEIC)
    for photo in (HEIC, tmp_path / "phone.jpg"):
        with pytest.raises(InputError, match=r'is a HEIC image.*pip install "\.\[heic\]"'):
            load(photo)
    np.testing.assert_array_equal(load(encode(picture(), "PNG")), RGB)


@pytest.mark.parametrize("kind", ["GIF", "WEBP"])
def test_the_server_does_not_hand_an_animation_to_the_graph(kind):
    assert not read_header(encode(picture(), kind, save_all=True, append_images=[picture(1)])).decodable_in_graph


def test_a_malformed_tag_does_not_stop_the_turn():
    stored = load_photo(encode(picture(), "JPEG"))
    np.testing.assert_array_equal(load_photo(jpeg_with_a_malformed_tag(6)), np.rot90(stored, -1))


def test_strips_join_to_the_whole(monkeypatch):
    monkeypatch.setattr("mmnmt_tf.images.photos._PIXELS_PER_STRIP", 7 * RGB.shape[1])
    np.testing.assert_array_equal(load_photo(picture().convert("RGBA")), RGB)


def test_paths_bytes_and_images_agree(tmp_path):
    path = tmp_path / "Größe é 1.PNG"
    picture().save(path)
    for photo in (path, str(path), path.read_bytes(), picture()):
        np.testing.assert_array_equal(load_photo(photo), RGB)


BAD = {
    "missing": (None, "does not exist"),
    "empty": (b"", "not a JPEG"),
    "a web page": (b"<html>404</html>", "not a JPEG"),
    "a format that we do not list": (encode(picture(), "PCX"), "not a JPEG"),
    "cut JPEG": (encode(picture(), "JPEG")[:-200], "is broken"),
    "cut progressive JPEG": (encode(picture(), "JPEG", progressive=True)[:-100], "is broken"),
    "cut PNG": (encode(picture(), "PNG")[:-200], "is broken"),
    "large": (png_claiming(9_000, 9_000), "Scale it down"),
    "long": (png_claiming(79_000_000, 1), "on a side"),
    "cut AVIF": (encode(picture(), "AVIF")[:-60], "is broken"),
    "cut HEIC": (HEIC[:-80], "(is broken|not a JPEG)"),  # its last 36 bytes are only tags
    "huge": (png_claiming(90_000, 90_000), "Scale it down"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_photos_are_refused_by_name(tmp_path, case):
    content, reason = BAD[case]
    good, bad = tmp_path / "good.jpg", tmp_path / "bad.jpg"
    picture().save(good)
    if content is not None:
        bad.write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.jpg .*{reason}"):
        load_photo(bad)
    for _ in range(2):
        with pytest.raises(InputError, match=rf"^list, line 2: .*bad\.jpg .*{reason}"):
            check_photos([good, bad], ["list, line 1", "list, line 2"])


def test_a_passed_check_holds_only_until_the_photo_changes(tmp_path, monkeypatch):
    path = tmp_path / "a.jpg"
    picture().save(path)
    check_photos([path], ["line 1"])
    with monkeypatch.context() as patch:
        patch.delattr(Image, "open")
        check_photos([path], ["line 1"])
    path.write_bytes(b"no photo")
    with pytest.raises(InputError):
        check_photos([path], ["line 1"])


def test_photos_and_stores_need_no_tensorflow():
    code = "import sys, mmnmt_tf.images.photos, mmnmt_tf.images.store; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
