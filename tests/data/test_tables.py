"""Tables as people save them are read alike, and come back as they were with four cells added."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mmnmt_tf.data.tables import Columns, Result, open_table
from mmnmt_tf.errors import InputError

RESULT = Result('=ein "Hund", der; rennt', -0.25)


def round_trip(path, content, result=RESULT):
    """The records, and the bytes that come back."""
    path.write_bytes(content)
    table, out = open_table(path, Columns("en")), io.BytesIO()
    records = list(table.records())
    table.write([[(record, Result(error=record.fault) if record.fault else result) for record in records]], out, "")
    return records, out.getvalue()


@given(
    rows=st.lists(st.lists(st.text('aé07 ,;\t"\n='), min_size=3, max_size=3), max_size=4),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from([[], [["Spring, 2024; all"], []]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_what_pythons_csv_writes_comes_back(tmp_path_factory, rows, delimiter, quoting, end, title, encoding):
    # Lines that each have a whole row's delimiters are taken for rows with stray quotation marks.
    assume(not any("\n" in "".join(row) and delimiter in "".join(row) for row in rows))
    text, header = io.StringIO(), ["id", " EN", "Image"]
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=end).writerows([*title, header, *rows])
    content = text.getvalue().encode(encoding)
    records, written = round_trip(tmp_path_factory.getbasetemp() / "table.csv", content)
    assert [(r.source.strip(), r.image.strip(), r.fault) for r in records] == [
        (b.strip(), c.strip(), None) for _, b, c in rows
    ]
    found = list(csv.reader(io.StringIO(written.decode(encoding), newline=""), delimiter=delimiter))
    added = [f"'{RESULT.translation}", "-0.250000", "", ""]
    assert found == [*title, [*header, "translation", "score", "error", "review"], *([*row, *added] for row in rows)]
    assert written[:3] == content[:3] and written.endswith(end.encode())


@pytest.mark.parametrize(
    ("name", "content", "sources", "expected"),
    [
        ("t.csv", 'sep=;\nid;en\n"007";a\n\n;\n8', ["a", "", "", ""], '"007";a;x;;;\n\n;;x;;;\n8;;x;;;\n'),
        (
            "t.csv",
            'en\na, b; c\n"d, e"\n"F" g\n',
            ["a, b; c", "d, e", '"F" g'],
            '"a, b; c",x,,,\n"d, e",x,,,\n"""F"" g",x,,,\n',
        ),
        (
            "t.tsv",
            'en\tid\n"Stop" sign\t1\nb "c\t2\n',
            ['"Stop" sign', 'b "c'],
            '"""Stop"" sign"\t1\tx\t\t\t\nb "c\t2\tx\t\t\t\n',
        ),
        ("t.tsv", 'en\tsize\n"Open\t1\nTV\t55"\n', ['"Open', "TV"], 'TV\t55"\tx\t\t\t\n'),
        ("t.csv", "en,id\ra,1,,\r", ["a"], "review\ra,1,x,,,\r"),
        ("t.csv", "en,Score\na,5\n", ["a"], "en,Score,translation_2,score_2,error_2,review_2\na,5,x,,,\n"),
    ],
    ids=["empty rows", "one column", "unquoted TSV", "stray quotes", "spare delimiters", "our own names"],
)
def test_awkward_tables(tmp_path, name, content, sources, expected):
    records, written = round_trip(tmp_path / name, content.encode(), Result("x"))
    assert [(record.source, record.fault) for record in records] == [(source, None) for source in sources]
    assert written.decode().endswith(expected)


def test_a_broken_row_spoils_only_itself_and_loses_no_cell(tmp_path):
    records, written = round_trip(tmp_path / "t.csv", b'id,en\n1,"open\n2,a, b\n3,"fine\nstill"\n4,c\n')
    assert [(record.number, bool(record.fault)) for record in records] == [(2, True), (3, True), (4, False), (6, False)]
    rows = list(csv.reader(io.StringIO(written.decode())))
    assert "quotation mark" in rows[1][4] and rows[1][1] == '"open' and "3 cells" in rows[2][4] and rows[2][6] == "b"


@pytest.mark.parametrize("delimiter", ",;|")
@pytest.mark.parametrize(
    "rows", ['1,"Open,a.jpg\n2,A dog.,b.jpg\n3,A TV of 55",c.jpg', '1,"Open,a.jpg\r\n\r\n3,A TV,55"']
)
def test_stray_quotation_marks_that_make_a_valid_cell_are_named(tmp_path, rows, delimiter):
    rows = rows.replace(",", delimiter)
    content = f"id,en,image\n{rows}\n4,A cat.,d.jpg\n".replace(",", delimiter)
    (joined, cat), written = round_trip(tmp_path / "t.csv", content.encode())
    assert joined.number == 2 and "ends on line 4" in joined.fault and rows in written.decode()
    assert (cat.source, cat.fault) == ("A cat.", None)


@pytest.mark.parametrize("caption", ["A dog runs.\nIt is fast, too.", "Keywords:\ndog,cat,cow", "a,b\nc,d"])
def test_a_caption_of_several_lines_may_hold_commas(tmp_path, caption):
    (record,), _ = round_trip(tmp_path / "t.csv", f'id,en\n1,"{caption}"\n'.encode())
    assert (record.source, record.fault) == (caption, None)


def test_json_lines(tmp_path):
    lines = ['{"id": 1.10, "EN": "a", "image": "p.jpg"}', "", '{"en": 7}', "{oops", '{"fr": "b"}', '{"en": null}']
    records, written = round_trip(tmp_path / "t.jsonl", "\r\n".join(lines).encode("utf-8-sig"))
    assert [(r.source, r.image) for r in records[:3]] == [("a", "p.jpg"), ("", ""), ("7", "")]
    assert [bool(record.fault) for record in records] == [False, False, False, True, True, False]
    first, blank, _, broken, *_ = written.decode().split("\r\n")
    assert first.startswith(lines[0][:-1]) and json.loads(first) == json.loads(lines[0]) | RESULT._asdict()
    assert blank == "" and json.loads(broken)["line"] == "{oops"


def test_a_workbook_keeps_its_sheets_formats_and_formulas(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Captions")
    for row in (["Spring"], [], ["id", "En", "sum"], ["007", "a\nb", "=1+1"], [], [7, 12]):
        sheet.append(row)
    sheet["A6"].number_format = "000"
    book.save(content := io.BytesIO())
    records, written = round_trip(tmp_path / "t.xlsx", content.getvalue())
    assert [(record.number, record.source) for record in records] == [(4, "a\nb"), (5, ""), (6, "12")]
    book = openpyxl.load_workbook(io.BytesIO(written))
    sheet = book["Captions"]
    assert [cell.value for cell in sheet[3]][3:] == ["translation", "score", "error", "review"]
    assert [cell.value for cell in sheet[4]] == ["007", "a\nb", "=1+1", RESULT.translation, -0.25, None, None]
    assert (sheet["C4"].data_type, sheet["D4"].data_type, sheet["A6"].number_format) == ("f", "s", "000")
    assert book.active["A1"].value == "Notes"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("t.csv", b"id;caption\n1;a", "no column called en. It has: id, caption.*--source-column"),
        ("t.csv", b"", "It is empty"),
        ("t.csv", b"en,EN\na,b", "2 columns are called en"),
        ("t.csv", "en\na".encode("utf-16"), "line 1: this is not UTF-8"),
        ("t.json", b'[\n{\n"en": "a"\n}\n]', "not JSON Lines"),
        ("t.xlsx", b"en\na", "not a whole .xlsx"),
        ("t.xls", b"", "Save it as .xlsx"),
        ("t.parquet", b"PAR1\x15\x00", "Save it as .xlsx, .csv, .tsv or .jsonl"),
        ("t.csv", b"caption,language\n\nA dog runs.,en\nA cat sleeps.,de", "It has: caption, language"),
    ],
)
def test_refusals(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=expected):
        open_table(tmp_path / name, Columns("en"))


@pytest.mark.parametrize("notes", [b"Exported by,Ann,today", b"Language,en"])
def test_notes_are_not_taken_for_the_header(tmp_path, notes):
    records, _ = round_trip(tmp_path / "t.csv", notes + b"\nid,kind,en\n1,x,A dog runs.\n2,y,en")
    assert [record.source for record in records] == ["A dog runs.", "en"]


def test_a_long_cell_is_copied_and_an_endless_one_is_named(tmp_path):
    records, written = round_trip(tmp_path / "t.csv", b'en,thumbnail\na,"%s"\n' % (b"x" * 200_000))
    assert not records[0].fault and b"x" * 200_000 in written
    records, _ = round_trip(tmp_path / "t.csv", b'en,id\n"a,1\n' + b"%s,2\n" % (b"b" * 1000) * 1001)
    assert "over 1,000,000 characters" in records[0].fault and not any(record.fault for record in records[1:])


def test_all_json_lines_get_the_same_keys(tmp_path):
    lines = ['{"en": "a"}'] * 40 + ['{"en": "b", "score": 5, "image": "late.jpg"}', "{oops"]
    records, written = round_trip(tmp_path / "t.jsonl", "\n".join(lines).encode())
    assert {tuple(json.loads(line))[-4:-1] for line in written.splitlines()} == {
        ("translation_2", "score_2", "error_2")
    }
    assert records[40].image == "late.jpg"
