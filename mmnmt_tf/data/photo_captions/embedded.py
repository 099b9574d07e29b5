"""The texts inside a photo's file. Pillow finds its XMP, IPTC and EXIF."""

import struct
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, IptcImagePlugin

from mmnmt_tf.data.photo_captions.xmp import Xmp
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import FORMATS, check_photo

_IPTC = {"caption": (2, 120), "title": (2, 5), "keywords": (2, 25)}
_IPTC_CHARACTER_SET, _IPTC_UTF_8 = (1, 90), b"\x1b%G"
_PNG = {"caption": "Description", "title": "Title"}
_WINDOWS = {"caption": ExifTags.Base.XPComment, "title": ExifTags.Base.XPTitle, "keywords": ExifTags.Base.XPKeywords}
# What cameras write where the photographer has written nothing.
_NO_CAPTIONS = {
    "OLYMPUS DIGITAL CAMERA",
    "SONY DSC",
    "MINOLTA DIGITAL CAMERA",
    "KONICA MINOLTA DIGITAL CAMERA",
    "default",
}


class Embedded:
    """`encoding` is that of IPTC and EXIF texts which do not name their own."""

    def __init__(self, photo: Path, encoding: str | None) -> None:
        self._encoding = encoding
        try:
            with Image.open(photo, formats=FORMATS) as image:
                if image.format == "PNG":  # its texts may follow its pixels
                    image.load()
                self._info, self._exif = image.info, dict(image.getexif())
                self._iptc = IptcImagePlugin.getiptcinfo(image) or {}
        except (
            OSError,
            SyntaxError,
            ValueError,
            EOFError,
            RuntimeError,
            struct.error,
            Image.DecompressionBombError,
        ) as error:
            check_photo(photo)  # which has the better message, if the photo itself is at fault
            raise InputError(f"its metadata is broken ({error}). Write it again, as with ExifTool.") from None

    def texts(self, field: str, language: str) -> list[str]:
        """From the first kind of metadata that has any. A later one is not decoded, so its faults do no harm."""
        return (
            self._from_xmp(field, language)
            or self._from_iptc(field)
            or self._from_exif(field)
            or _filled([self._info.get(_PNG.get(field, ""), "")])
        )

    def _from_xmp(self, field: str, language: str) -> list[str]:
        packet = bytes(self._info.get("xmp") or b"").rstrip(b"\0 ")
        return Xmp(packet, "its XMP").texts(field, language) if packet else []

    def _from_iptc(self, field: str) -> list[str]:
        found = self._iptc.get(_IPTC[field])
        # ExifTool, too, takes IPTC that names no encoding for windows-1252.
        encoding = "utf-8" if self._iptc.get(_IPTC_CHARACTER_SET) == _IPTC_UTF_8 else self._encoding or "windows-1252"
        return _filled([_decoded(each, encoding, "IPTC") for each in (found if isinstance(found, list) else [found])])

    def _from_exif(self, field: str) -> list[str]:
        if field == "caption":
            text = _decoded(self._exif.get(ExifTags.Base.ImageDescription), self._encoding or "utf-8", "EXIF").strip()
            if text and text not in _NO_CAPTIONS:
                return [text]
        text = _decoded(self._exif.get(_WINDOWS[field]), "utf-16-le", "EXIF")
        return _filled(text.split(";") if field == "keywords" else [text])


def _decoded(value: Any, encoding: str, kind: str) -> str:
    try:
        # Pillow gives EXIF's bytes as Latin-1, which loses none of them. A NUL ends the text.
        content = value.encode("latin-1") if isinstance(value, str) else bytes(value or b"")
        return content.decode(encoding).partition("\0")[0]
    except ValueError, TypeError:
        raise InputError(
            f"its {kind} is not {encoding} text. Name its encoding with --encoding, such as windows-1252 or utf-8."
        ) from None


def _filled(texts: list[str]) -> list[str]:
    return [text for text in texts if text.strip()]
