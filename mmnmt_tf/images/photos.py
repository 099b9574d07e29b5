"""Reads photos as a viewer shows them, and refuses those that cannot be read."""

import hashlib
import io
import os
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cached, file_stamp

Photo = str | os.PathLike[str] | bytes | Image.Image

SIDE = 224  # of the square that every encoder reads
MAX_PIXELS = 80_000_000
MAX_SIDE = 65_535  # JPEG's own limit. Resizing takes memory in proportion to the width.
FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF"]  # Pillow is never asked to try its other decoders
TOO_LARGE = f"has more than {MAX_PIXELS:,} pixels, or more than {MAX_SIDE:,} on a side. Scale it down."

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_PIXELS_PER_STRIP = 1 << 22
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")

if find_spec("pillow_heif"):
    import pillow_heif

    pillow_heif.register_heif_opener()
    FORMATS.append("HEIF")
# A camera's faulty tag is nothing that the user could or should mend.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


class Header(NamedTuple):
    pixels: int
    decodable_in_graph: bool  # by any export, to the same pixels as here and in bounded memory


def load_photo(photo: Photo) -> np.ndarray:
    """uint8 RGB (height, width, 3): turned upright, with white behind anything transparent."""
    with _opened(photo) as image:
        image.load()  # first, since some formats turn themselves as they load
        turn = _TURNS.get(_orientation(image))
        return _rgb(image if turn is None else image.transpose(turn))


def read_header(photo: Photo) -> Header:
    with _opened(photo) as image:
        # TensorFlow would unpack every frame of an animation, and earlier exports turn a transparent GIF black.
        still_webp = image.format == "WEBP" and not getattr(image, "is_animated", False)
        ordinary = image.format in ("JPEG", "MPO", "PNG") or still_webp or (image.format, image.mode) == ("BMP", "RGB")
        return Header(image.width * image.height, ordinary)


def check_photo(photo: Photo, origin: str = "") -> None:
    """Refuse what `load_photo` would, at less cost."""
    with _opened(photo, origin) as image:
        # Only decoding finds a truncated file. A JPEG can be decoded at an eighth of its size.
        image.draft(None, (1, 1))
        image.load()


def check_photos(paths: Sequence[Path], origins: Sequence[str]) -> None:
    """Refuse the first photo that `load_photo` would. `origins[i]` says where `paths[i]` was named."""
    named = list(zip(paths, origins, strict=True))
    stamps = []
    for path, origin in named:
        with _explained(f"{origin}: the photo {path}"):
            stamps.append(file_stamp(path))

    def check_all() -> None:
        for path, origin in named:
            check_photo(path, f"{origin}: ")

    cached("checked", ("photos", MAX_PIXELS, MAX_SIDE, stamps), check_all)


def photo_fingerprint(path: Path) -> str:
    """A hash of the file's bytes."""
    with _explained(f"The photo {path}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _opened(photo: Photo, origin: str = "") -> Iterator[Image.Image]:
    if not isinstance(photo, str | os.PathLike | bytes | Image.Image):
        raise InputError(f"A photo is a path, a file's bytes or a Pillow image, not {type(photo).__name__}.")
    name = "given in memory" if isinstance(photo, bytes | Image.Image) else os.fspath(photo)
    with _explained(f"{origin}the photo {name}" if origin else f"The photo {name}"):
        if isinstance(photo, Image.Image):
            yield _within_limit(photo)
        else:
            with _open_file(photo) as image:
                yield _within_limit(image)


class _HeicNotInstalledError(Exception):
    pass


def _open_file(photo: str | os.PathLike[str] | bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(photo) if isinstance(photo, bytes) else photo, formats=FORMATS)
    except Image.UnidentifiedImageError:
        if "HEIF" not in FORMATS and _is_heic(photo):
            raise _HeicNotInstalledError from None
        raise


def _is_heic(photo: str | os.PathLike[str] | bytes) -> bool:
    start = photo[:12] if isinstance(photo, bytes) else b""
    if not isinstance(photo, bytes) and Path(photo).is_file():  # a pipe cannot be read again
        with Path(photo).open("rb") as file:
            start = file.read(12)
    return start[4:8] == b"ftyp" and start[8:] in _HEIC_BRANDS


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
        raise Image.DecompressionBombError
    if image.width * image.height == 0:
        raise ValueError("it has no pixels")
    return image


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{subject} does not exist. Correct its name or folder, or put it there.") from None
    except (PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{subject} cannot be opened ({error.strerror}). Name a readable file.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{subject} {TOO_LARGE}") from None
    except _HeicNotInstalledError:
        raise InputError(
            f'{subject} is a HEIC image, which needs the extra "heic". Save it as JPEG, or in the project\'s folder: '
            'pip install ".[heic]"'
        ) from None
    except Image.UnidentifiedImageError:
        raise InputError(
            f"{subject} is not a JPEG, PNG, WebP, BMP, GIF, TIFF, AVIF or HEIC image. Convert or replace it."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:  # Decoders raise all of these.
        raise InputError(f"{subject} is broken ({str(error).strip()}). Replace it with a whole copy.") from None


def _orientation(image: Image.Image) -> int:
    """Only this tag is read. Pillow's `exif_transpose` writes all tags again, and fails on any malformed one."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except SyntaxError, ValueError, TypeError, struct.error:
        return 1


def _rgb(image: Image.Image) -> np.ndarray:
    """A strip at a time, since each conversion makes a copy."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = _PIXELS_PER_STRIP // image.width
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if strip.mode.startswith("I"):
            # Pillow would clip 16-bit grey at 255 and turn the photo white.
            strip = Image.fromarray((np.asarray(strip).clip(0, 0xFFFF) >> 8).astype(np.uint8))
        elif strip.has_transparency_data:
            strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
        pixels[top : top + rows] = np.asarray(strip.convert("RGB"))
    return pixels
