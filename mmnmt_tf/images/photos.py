"""Reads photos as a viewer shows them, and refuses those that cannot be read."""

import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from mmnmt_tf.errors import InputError
from mmnmt_tf.storage import cache_dir, digest

Photo = str | os.PathLike[str] | bytes | Image.Image

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF")


def load_photo(photo: Photo) -> np.ndarray:
    """uint8 RGB (height, width, 3): turned upright, with white behind anything transparent."""
    with _opened(photo) as image:
        return _rgb(ImageOps.exif_transpose(image))


def check_photos(paths: Sequence[Path], origins: Sequence[str]) -> None:
    """Refuse the first photo that `load_photo` would. `origins[i]` says where `paths[i]` was named."""
    named = list(zip(paths, origins, strict=True))
    stamps = []
    for path, origin in named:
        with _explained(f"{origin}: the photo {path}"):
            stamps.append(file_stamp(path))
    passed = cache_dir("checked") / digest("photos", MAX_PIXELS, stamps)
    if passed.exists():
        return
    for path, origin in named:
        with _opened(path, f"{origin}: ") as image:
            # Only decoding finds a truncated file. A JPEG can be decoded at an eighth of its size.
            image.draft(None, (1, 1))
            ImageOps.exif_transpose(image)
    passed.touch()


def photo_fingerprint(path: Path) -> str:
    """A hash of the file's bytes."""
    with _explained(f"The photo {path}"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes whenever the file is written or replaced, even by a copy that keeps the modification time."""
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _opened(photo: Photo, origin: str = "") -> Iterator[Image.Image]:
    name = "given in memory" if isinstance(photo, bytes | Image.Image) else os.fspath(photo)
    with _explained(f"{origin}the photo {name}" if origin else f"The photo {name}"):
        if isinstance(photo, Image.Image):
            yield _within_limit(photo)
        else:
            with Image.open(io.BytesIO(photo) if isinstance(photo, bytes) else photo, formats=FORMATS) as image:
                yield _within_limit(image)


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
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
        raise InputError(f"{subject} has more than {MAX_PIXELS:,} pixels. Scale it down.") from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{subject} is not a JPEG, PNG, WebP, BMP or GIF image. Convert or replace it.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:  # Pillow's decoders raise all of these.
        raise InputError(f"{subject} is broken ({error}). Replace it with a whole copy.") from None


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        # Pillow would clip 16-bit grey at 255 and turn the photo white.
        grey = (np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8)
        return np.stack([grey] * 3, axis=-1)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))
