"""Files that name one photo a line."""

from collections.abc import Sequence
from pathlib import Path

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import check_photos
from mmnmt_tf.text.lines import read_lines


def read_photo_list(path: Path, folder: Path) -> list[Path | None]:
    """Each line's photo, or None for a blank line."""
    return [folder / line.strip() if line.strip() else None for line in read_lines(path)]


def check_listed(photos: Sequence[Path | None], origin: Path) -> None:
    listed = {f"{origin}, line {number}": photo for number, photo in enumerate(photos, 1) if photo}
    check_photos(list(listed.values()), list(listed))


def require_all(photos: Sequence[Path | None], origin: Path) -> list[Path]:
    if None in photos:
        raise InputError(f"{origin}, line {photos.index(None) + 1}: this names no photo. Name one on each line.")
    return [photo for photo in photos if photo]
