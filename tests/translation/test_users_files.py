"""`translate` reads files as people's tools save them, and gives them back whole."""

import csv
import io
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from mmnmt_tf.cli import main
from tests.corpora import invoke, output, refusal, write_lines
from tests.translation.stand_in import INPUTS

pytestmark = pytest.mark.usefixtures("stand_in")

SHEET = "xl/worksheets/sheet1.xml"


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def changed(name, changes):
    """A workbook of the inputs, with a function applied to some of its parts."""
    old = parts(INPUTS / name)
    with zipfile.ZipFile("changed.xlsx", "w") as archive:
        for part in old | changes:
            archive.writestr(part, changes.get(part, bytes)(old.get(part, b"")))
    return "changed.xlsx"


def translated_sheet(table):
    """As pandas reads one: it trusts the size that the sheet records."""
    invoke("translate", "run", "--table", table, "--out", "out.xlsx", "--keep-going")
    return list(openpyxl.load_workbook("out.xlsx", read_only=True, data_only=True).active.values)


@pytest.mark.filterwarnings("ignore:Sparkline")
@pytest.mark.parametrize("name", ["formulas.xlsx", "text-box.xlsx"])
def test_a_workbook_changes_only_by_our_cells(name):
    pictures = {"xl/media/image1.png": lambda _: b"\x89PNG", "xl/richData/rdrichvalue.xml": lambda _: b"<rvData/>"}
    table = changed(name, pictures)
    assert translated_sheet(table)[1][-4:-1] == ("A DOG RUNS ON THE BEACH.", -0.5, None)
    before, after = parts(table), parts("out.xlsx")
    ours, hints = rb'<c r="[A-Z]\d" s="0".*?</c>', rb' spans="1:\d"|<dimension.*?>'
    assert re.sub(ours + b"|" + hints, b"", after.pop(SHEET)) == re.sub(hints, b"", before.pop(SHEET))
    assert after == before


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [("formulas.xlsx", 4, "#N/A is an error value"), ("formula-never-calculated.xlsx", 2, "Open it in a spreadsheet")],
)
def test_a_formula_without_text_is_a_bad_row(name, row, expected):
    assert expected in refusal("translate", "run", "--table", INPUTS / name, "--out", "out.xlsx")
    rows = translated_sheet(INPUTS / name)
    assert [number for number, cells in enumerate(rows, 1) if cells[-2]] == [1, row] and expected in rows[row - 1][-2]


def test_a_formula_with_text_is_translated_and_one_that_gives_none_is_blank():
    for value, expected in ((b"A dog.", "A DOG."), (b"", None)):
        computed = {SHEET: lambda xml, v=value: xml.replace(b'"B2"', b'"B2" t="str"').replace(b"<v>", b"<v>" + v)}
        assert translated_sheet(changed("formula-never-calculated.xlsx", computed))[1][2::2] == (expected, None)


@pytest.mark.parametrize("name", ["bold-header-row.xlsx", "last-column-coloured.xlsx"])
def test_results_stand_next_to_the_last_value(name):
    assert translated_sheet(INPUTS / name) == [
        ("id", "en", "translation", "score", "error", "review"),
        (1, "A dog runs.", "A DOG RUNS.", -0.5, None, "left in English: DOG, RUNS"),
    ]
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert sheet["C1"].font.b == sheet["Z1"].font.b == name.startswith("bold")


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [(rb' r="\w+"', b""), (rb"<(/?)(?=[a-z])", rb"<\1x:"), (rb"><(?!/t|/v)", b">\n <")],
    ids=["no references", "a prefix", "indented"],
)
def test_sheets_as_other_libraries_write_them(pattern, replacement):
    prefix = b'xmlns:x="http://schemas.openxmlformats.org/spreadsheetml/2006/main" xmlns='
    table = changed(
        "bold-header-row.xlsx", {SHEET: lambda xml: re.sub(pattern, replacement, xml).replace(b"xmlns=", prefix)}
    )
    assert translated_sheet(table)[1][:5] == (1, "A dog runs.", "A DOG RUNS.", -0.5, None)


def test_results_avoid_merged_cells_and_carry_any_text():
    book = openpyxl.Workbook()
    for row in (["A title"], ["en"], ["<b> & ä / b"]):
        book.active.append(row)
    for cells in ("A1:H1", "A3:B3"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert translated_sheet("t.xlsx")[2][2] == "<B> & Ä\nB"
    book.active["XFC2"] = "far"
    book.save("t.xlsx")
    assert "no room" in refusal("translate", "run", "--table", "t.xlsx", "--out", "out.xlsx")


@pytest.mark.parametrize("part", [SHEET, "xl/sharedStrings.xml", "xl/workbook.xml", "xl/styles.xml"])
def test_a_workbook_with_a_truncated_part_is_refused(part):
    table = changed("formulas.xlsx", {part: lambda xml: xml[:-40]})
    assert "is not a whole .xlsx" in refusal("translate", "run", "--table", table, "--out", "out.xlsx")


def test_a_column_of_languages_is_not_the_captions():
    message = refusal("translate", "run", "--table", INPUTS / "language-column.csv")
    assert "no column called en. It has: id, caption, language" in message


def test_stray_quotation_marks_join_no_rows():
    text = output("translate", "run", "--table", INPUTS / "stray-quotes.tsv")
    sources = [line.split("\t")[1] for line in (INPUTS / "stray-quotes.tsv").read_text().splitlines()[1:]]
    assert [row[1:3] for row in csv.reader(io.StringIO(text), delimiter="\t")][1:] == [[s, s.upper()] for s in sources]


@pytest.mark.parametrize("name", ["glossary-turned.csv", "glossary-with-notes.csv"])
def test_a_glossary_is_read_by_its_header(name):
    assert output("translate", "run", "--glossary", INPUTS / name, "--text", "a dog") == "A Köter\n"


def test_an_encoding_is_named_and_never_guessed():
    arguments = "translate", "run", "--table", INPUTS / "windows-1252.csv", "--out", "out.csv"
    message = refusal(*arguments, "--keep-going")
    assert "line 2: this is not UTF-8" in message and "--encoding" in message and not Path("out.csv").exists()
    output(*arguments, "--encoding", "windows-1252")
    assert Path("out.csv").read_bytes().decode() == (
        "\ufeffid;en;Preis;translation;score;error;review\r\n"
        "1;A dog runs on the beach.;5 € für Käufer;A DOG RUNS ON THE BEACH.;-0.500000;;"
        '"left in English: DOG, RUNS, THE"\r\n'
        "2;A woman sits in a café.;7 €;A WOMAN SITS IN A CAFÉ.;-0.500000;;"
        '"left in English: WOMAN, SITS"\r\n'
    )
    Path("t.txt").write_text("en\tid\ncafé\t1\n", encoding="utf-16")
    assert "CAFÉ" in output("translate", "run", "--table", "t.txt", "--encoding", "utf-16")
    for name, expected in (("utf-16", "not utf-16"), ("base64", "no encoding"), ("excel", "no encoding")):
        assert expected in refusal(*arguments, "--encoding", name)
    assert "Leave out --encoding" in refusal("translate", "run", "--table", "out.csv", "--encoding", "cp1252")
    assert "needs --table" in refusal("translate", "run", "--encoding", "cp1252", stdin="a")


@pytest.mark.parametrize(("out", "start"), [("out.CSV", b"\xef\xbb\xbfen"), ("out.tsv", b"en")])
def test_a_csv_file_gets_a_byte_order_mark(out, start):
    output("translate", "run", "--table", write_lines(Path("t.csv"), ["en", "ä"]), "--out", out)
    assert Path(out).read_bytes().startswith(start)


def test_a_line_break_stays_in_a_cell_and_never_adds_a_line():
    assert output("translate", "run", stdin="a / b\nc\n") == "A B\nC\n"
    assert output("translate", "run", "--text", "a / b") == "A\nB\n"
    assert output("translate", "run", "--text", "a / b", "--n-best", 1).count("\n") == 1
    text = output("translate", "run", "--table", write_lines(Path("t.csv"), ["en,id", '"a\nb",1']))
    assert list(csv.reader(io.StringIO(text)))[1][:3] == ["a\nb", "1", "A\nB"]


def test_a_photos_name_stays_on_its_line_of_the_log():
    table = write_lines(Path("t.csv"), ["en,image", 'a,"x\nError: \x1b[2J.jpg"', "b,#REF!"])
    first, second, _ = refusal("translate", "run", "--table", table).splitlines()
    assert r"x\nError: \x1b[2J.jpg does not exist" in first and "#REF! is an error value" in second


@pytest.mark.parametrize("name", main.commands)
def test_a_repeated_flag_is_used_or_refused(name):
    for flag in main.commands[name].params:
        if flag.param_type_name == "option" and not (flag.multiple or flag.is_flag):
            assert f"{flag.opts[0]} is given 2 times" in refusal(name, flag.opts[0], 1, f"{flag.opts[0]}=2")
