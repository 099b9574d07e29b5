"""Finds a folder's photos and their sidecars, reads their texts, and writes translations beside them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mmnmt_tf.data.photo_captions.embedded import Embedded
from mmnmt_tf.data.photo_captions.xmp import Xmp
from mmnmt_tf.errors import InputError
from mmnmt_tf.outputs import safe_output

FIELDS = ("caption", "title", "keywords")
PHOTO_ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".heic", ".heif")
RAW_ENDINGS = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".psd")
MAX_SIDECAR_BYTES = 10_000_000

Texts = Mapping[str, Sequence[str]]  # for each field. Only keywords are more than one.


class PhotoFiles(NamedTuple):
    photo: Path
    txt: Path | None
    xmps: list[Path]  # dog.jpg.xmp before dog.xmp
    xmp_to_write: Path


def find_files(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder, from this one down, and its files' names in order. Hidden ones, such as ._dog.jpg, are left out."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Name a folder that can be read.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield Path(parent), sorted(name for name in names if not name.startswith("."))


def find_photos(folder: Path) -> Iterator[PhotoFiles]:
    for parent, names in find_files(folder):
        photos = [name for name in names if name.lower().endswith(PHOTO_ENDINGS)]
        # Some file systems ignore letter case.
        stems = Counter(_stem(name).lower() for name in names if name.lower().endswith(PHOTO_ENDINGS + RAW_ENDINGS))
        txts, xmps = ({_stem(name): name for name in names if name.lower().endswith(end)} for end in (".txt", ".xmp"))
        for name in photos:
            stem = _stem(name)
            txt = txts.get(name) or txts.get(stem)
            # Photos that share a stem may differ in their captions, so each needs a sidecar of its own.
            own = name if name in xmps or stems[stem.lower()] > 1 else stem
            found = [parent / xmps[each] for each in (name, stem) if each in xmps]
            yield PhotoFiles(parent / name, parent / txt if txt else None, found, parent / xmps.get(own, f"{own}.xmp"))


def read_texts(files: PhotoFiles, language: str, encoding: str | None) -> Texts:
    """Each field comes from the first that has it: a .txt file, an .xmp file, or the photo."""
    if not files.photo.is_file():  # a pipe would never answer
        raise InputError("this is no file, or a link to none. Put the photo there.")
    holders: list[Xmp | Embedded] = [*map(_read_xmp, files.xmps), Embedded(files.photo, encoding)]
    texts = {}
    for field in FIELDS:
        if field == "caption" and files.txt and (text := _read_txt(files.txt, encoding)):
            texts[field] = [text]
        else:
            found: list[str] = next(filter(None, (holder.texts(field, language) for holder in holders)), [])
            texts[field] = list(dict.fromkeys(map(_tidy, found)))
    return texts


def write_sidecar(path: Path, originals: Texts, translations: Texts, language: str) -> bool:
    """Adds to what it has, and replaces nothing. Returns whether there was anything to add."""
    xmp = _read_xmp(path) if path.exists() else Xmp(None, str(path))
    fields = [field for field, texts in translations.items() if texts and not xmp.has(field, language)]
    for field in fields:
        xmp.add(field, originals[field], translations[field], language)
    if fields:
        with safe_output(path) as file:
            file.write(xmp.content())
    return bool(fields)


def _read_xmp(path: Path) -> Xmp:
    return Xmp(_content(path), path.name)


def _read_txt(path: Path, encoding: str | None) -> str:
    try:
        text = _content(path).decode(encoding or "utf-8")
    except UnicodeError:
        fix = "Save it as UTF-8, or name its encoding with --encoding"
        raise InputError(f"{path.name} is not {encoding or 'UTF-8'} text. {fix}.") from None
    return _tidy(text)


def _content(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_SIDECAR_BYTES:
        raise InputError(
            f"{path.name} is no file, or is over {MAX_SIDECAR_BYTES:,} bytes. Move it away, or shorten it."
        )
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name} cannot be opened ({error.strerror}). Make it readable.") from None


def _tidy(text: str) -> str:
    return "\n".join(text.removeprefix("\ufeff").strip().splitlines())


def _stem(name: str) -> str:
    return name.rpartition(".")[0]
