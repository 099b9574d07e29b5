"""`translate --folder` finds each photo's texts, and changes no photo."""

import csv
import io
import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import openpyxl
import pytest
from lxml import etree
from PIL import ExifTags, Image

from tests.corpora import invoke, output, refusal

COMMAND = "translate", "run", "--folder", "photos"
XMP = """<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- mine --><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:my="urn:my" my:note="a&#10;b" {}>{}
</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>"""


@pytest.fixture(autouse=True)
def folder(stand_in):
    Path("photos").mkdir()


def xmp(attributes="", **properties):
    """Each property is its items, by language."""
    items = {
        name: "".join(f'<rdf:li xml:lang="{k}">{v}</rdf:li>' for k, v in each.items())
        for name, each in properties.items()
    }
    return XMP.format(
        attributes, "".join(f"<dc:{n}><rdf:Alt>{each}</rdf:Alt></dc:{n}>" for n, each in items.items())
    ).encode()


def photo(name, exif=None, iptc=(), **options):
    tags = Image.Exif()
    tags.update({ExifTags.Base[tag]: value for tag, value in (exif or {}).items()})
    if fields := b"".join(struct.pack(">BBBH", 0x1C, *tag, len(value)) + value for tag, value in iptc):
        block = b"Photoshop 3.0\x008BIM\4\4\0\0" + struct.pack(">I", len(fields)) + fields
        options["extra"] = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    Image.new("RGB", (16, 16), "red").save(Path("photos", name), exif=tags, **options)


def beside(name, content):
    Path("photos", name).write_bytes(content)


def table(*flags):
    return {row["image"]: row for row in csv.DictReader(io.StringIO(invoke(*COMMAND, *flags).stdout))}


def texts(*flags):
    return {name: (row["caption"], row["title"], row["keywords"]) for name, row in table(*flags).items()}


def test_each_field_comes_from_the_first_place_that_has_it(stand_in):
    Path("photos/more").mkdir()
    iptc = [((2, 120), b"caf\xe9"), ((2, 5), b"iptc"), ((2, 25), b"k"), ((2, 25), b"l")]
    windows = {"XPTitle": "tï\0".encode("utf-16-le"), "XPKeywords": "k;l\0".encode("utf-16-le")}
    photo("exif.JPG", {"ImageDescription": "café".encode(), **windows})
    photo("iptc.jpg", {"ImageDescription": b"not UTF-8: \xe9"}, iptc)
    photo("utf8.jpg", iptc=[((1, 90), b"\x1b%G"), ((2, 120), "café".encode())])
    photo("xmp.jpg", iptc=iptc, xmp=xmp(description={"x-default": "Hund", "en-GB": "dog"}, title={"fr": "chien"}))
    photo("more/side.jpg", iptc=iptc)
    beside("more/side.TXT", b"\xef\xbb\xbfone\r\ntwo\r\n")
    beside("more/side.jpg.xmp", xmp('dc:title="short"', description={"x-default": "hidden"}))
    photo("none.jpg", {"ImageDescription": "OLYMPUS DIGITAL CAMERA   "})
    beside("._none.jpg", b"a Mac's")
    assert texts() == {
        "exif.JPG": ("café", "tï", "k, l"),
        "iptc.jpg": ("café", "iptc", "k, l"),
        "none.jpg": ("", "", ""),
        "utf8.jpg": ("café", "", ""),
        "xmp.jpg": ("dog", "iptc", "k, l"),
        "more/side.jpg": ("one\ntwo", "short", "k, l"),
    }
    assert stand_in.asked[:4] == ["café", "tï", "k", "l"] and stand_in.photos[0] == [Path("photos/exif.JPG")] * 4
    assert table()["xmp.jpg"]["keywords_translation"] == "K, L" and "for 1 of 6 photos" in invoke(*COMMAND).stderr


def test_a_sidecar_gains_translations_and_loses_nothing():
    photo("a.jpg", iptc=[((2, 25), b"k")])
    beside("a.xmp", xmp('dc:description="&lt;b> &amp;"', title={"x-default": "t", "de-DE": "meiner"}))
    Path("photos/a.xmp").chmod(0o600)
    before, original = texts(), Path("photos/a.jpg").read_bytes()
    output(*COMMAND, "--write-sidecars")
    written = Path("photos/a.xmp").read_bytes()
    items = {
        etree.QName(each).localname: [(*item.attrib.values(), item.text) for item in each[0]]
        for each in etree.fromstring(written).iter("{http://purl.org/dc/elements/1.1/}*")
    }
    assert items == {
        "description": [("x-default", "<b> &"), ("de", "<B> &")],
        "title": [("x-default", "t"), ("de-DE", "meiner")],
        "subject": [("k",), ("K",)],
    }
    assert all(kept in written for kept in (b'my:note="a&#10;b"', b"<!-- mine -->", b"<?xpacket end"))
    assert texts("--write-sidecars") == before and Path("photos/a.xmp").read_bytes() == written
    assert Path("photos/a.jpg").read_bytes() == original and Path("photos/a.xmp").stat().st_mode & 0o777 == 0o600


def test_photos_that_share_a_stem_get_a_sidecar_each():
    for name in ("a.jpg", "a.webp", "b.jpg"):
        photo(name, {"ImageDescription": f"{name}\x01"})
    output(*COMMAND, "--write-sidecars")
    assert sorted(path.name for path in Path("photos").glob("*.xmp")) == ["a.jpg.xmp", "a.webp.xmp", "b.xmp"]


def test_every_bad_photo_is_named_and_nothing_is_written_over():
    for name in "abcde":
        photo(f"{name}.jpg", {"ImageDescription": b"caf\xe9" if name == "a" else "good"})
    beside("b.xmp", b"<x>\n<y>")
    beside("c.jpg", b"no photo")
    beside("d.xmp", b'<!DOCTYPE x [<!ENTITY e "text">]>' + xmp(title={"en": "&e;"}).split(b"\n", 1)[1])
    message = refusal(*COMMAND, "--write-sidecars")
    for expected in ("a.jpg: its EXIF is not", "b.xmp is not whole", "line 2", "c.jpg: this is not a JPEG", "not XMP"):
        assert expected in message
    assert "4 rows are bad" in message and not Path("photos/e.xmp").exists()
    found = table("--write-sidecars", "--keep-going", "--encoding", "windows-1252")
    assert [row["caption_translation"] for row in found.values()] == ["CAFÉ", "", "", "", "GOOD"]
    assert found["b.jpg"]["caption_error"] and Path("photos/b.xmp").read_bytes() == b"<x>\n<y>"


def test_each_kind_of_table_holds_texts_as_text():
    photo(os.fsdecode(b"\xe9.jpg"), {"ImageDescription": "=a\tb"})
    for ending in ("csv", "tsv", "jsonl", "xlsx"):
        output(*COMMAND, "--out", f"out.{ending}")
    assert Path("out.csv").read_text().startswith("\ufeffimage,caption,title,keywords,caption_translation,")
    assert Path("out.tsv").read_text().splitlines()[1].startswith('\\udce9.jpg\t"\'=a\tb"')
    assert json.loads(Path("out.jsonl").read_text())["caption_translation"] == "=A\tB"
    cell = openpyxl.load_workbook("out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=a\tb", "s")


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx"])
def test_the_same_command_goes_on_though_it_has_written_sidecars(stand_in, out):
    for name in "abcdef":
        photo(f"{name}.jpg", {"ImageDescription": name})
    stand_in.most = 3
    assert "Repeat the command" in refusal(*COMMAND, "--write-sidecars", "--out", out)
    stand_in.most = None
    output(*COMMAND, "--write-sidecars", "--out", out)
    assert stand_in.asked == list("abcdef") and len(list(Path("photos").glob("*.xmp"))) == 6


def test_refusals():
    beside("a.cr2", b"")
    message = refusal(*COMMAND)
    assert "left out: 1 .cr2" in message and "holds no photos" in message
    assert "No such file" in refusal(*COMMAND[:-1], "gone")
    photo("a.jpg")
    beside("a.txt", b"mine")
    Path("link.csv").symlink_to("photos/a.txt")
    assert "overwrite" in refusal(*COMMAND, "--out", "link.csv")
    assert "the result is a table" in refusal(*COMMAND, "--out", "photos/a.jpg")
    assert "no encoding" in refusal(*COMMAND, "--encoding", "excel")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Metadata Warning")
@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_what_exiftool_writes_is_read_and_it_reads_our_sidecars():
    in_xmp = ["-XMP:Description=café", "-XMP:Title=t", "-XMP:Subject=k", "-XMP:Subject=l"]
    in_iptc = ["-IPTC:Caption-Abstract=café", "-IPTC:ObjectName=t", "-IPTC:Keywords=k", "-IPTC:Keywords=l"]
    cases = {
        **{f"xmp.{ending}": in_xmp for ending in ("jpg", "png", "tif", "webp", "avif")},
        **{f"iptc.{ending}": in_iptc for ending in ("jpg", "tif")},
        **{f"exif.{e}": ["-ImageDescription=café", "-XPTitle=t", "-XPKeywords=k;l"] for e in ("jpg", "png", "tif")},
        "utf8.jpg": ["-CodedCharacterSet=UTF8", *in_iptc],
        "plain.png": ["-Description=café", "-Title=t", "-Subject=k", "-Subject=l"],
    }
    for name in [*cases, "side.jpg"]:
        photo(name)
    commands = [[*tags, f"photos/{name}"] for name, tags in (cases | {"side.xmp": [*in_xmp, "-Rating=4"]}).items()]
    exiftool(*(part for command in commands for part in [*command, "-execute"]), "-common_args", "-overwrite_original")
    assert texts("--write-sidecars") == dict.fromkeys([*cases, "side.jpg"], ("café", "t", "k, l"))
    kept, new = json.loads(exiftool("-json", "photos/side.xmp", "photos/utf8.xmp"))
    expected = {
        "Description": "café",
        "Description-de": "CAFÉ",
        "Title-de": "T",
        "Subject": ["k", "l", "K", "L"],
    }
    assert kept | expected == kept and new | expected == new and kept["Rating"] == 4


def exiftool(*arguments):
    return subprocess.run(["exiftool", *arguments], check=True, capture_output=True, timeout=60).stdout
