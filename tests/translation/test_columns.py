"""Tables with several source columns or no header, and what a job does beside translating."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest

from mmnmt_tf.translation.jobs import repeats
from tests.corpora import invoke, output, refusal, write_lines
from tests.images.fixtures import picture

pytestmark = pytest.mark.usefixtures("stand_in")

TABLE = "translate", "run", "--table"
TWO = "--source-column", "title", "--source-column", "Text"


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_each_source_column_gets_its_own_results_with_the_rows_photo(stand_in):
    picture(0).save("p.png")
    rows = ["Title,text,image", "a,b,p.png", "#N/A,c,p.png", "d,e,gone.png", ",f,", 'g,"h"i,']
    arguments = *TABLE, write_lines(Path("t.csv"), rows), *TWO
    message = refusal(*arguments)
    assert "line 3, Title: #N/A" in message and message.count("gone.png") == 1 and "3 rows are bad" in message
    found = records(invoke(*arguments, "--keep-going").stdout)
    assert list(found[0])[3:8] == [
        "Title_translation",
        "Title_score",
        "Title_error",
        "Title_review",
        "text_translation",
    ]
    assert [row["Title_translation"] + row["text_translation"] for row in found] == ["AB", "C", "", "F", ""]
    assert [bool(row["text_error"]) for row in found] == [False, False, True, False, True]
    assert stand_in.photos == [[Path("p.png")] * 3, [None]]


def test_several_columns_in_json_lines_and_a_workbook():
    line = json.loads(output(*TABLE, write_lines(Path("t.jsonl"), ['{"text": "b", "title": "a"}']), *TWO))
    assert (line["title_translation"], line["text_translation"]) == ("A", "B")
    book = openpyxl.Workbook()
    for row in (["title", "text"], ["a", "b"]):
        book.active.append(row)
    book.save("t.xlsx")
    for flags, first in (
        (TWO, "title_translation"),
        (["--no-header", "--source-column", 1, "--source-column", 2], "TITLE"),
    ):
        output(*TABLE, "t.xlsx", *flags, "--out", "out.xlsx")
        top, second = openpyxl.load_workbook("out.xlsx").active.values
        assert top[2] == first and second[2::4] == ("A", "B")


def test_flickr8ks_token_file(stand_in):
    picture(0).save("p.png")
    table = write_lines(Path("Flickr8k.token.txt"), ["p.png#0\ta , b .", 'p.png#1\t" c " , d'])
    text = output(*TABLE, table, "--no-header", "--source-column", 2, "--image-column", 1)
    assert [row[:3] for row in csv.reader(io.StringIO(text), delimiter="\t")] == [
        ["p.png#0", "a , b .", "A , B ."],
        ["p.png#1", '" c " , d', '" C " , D'],
    ]
    assert stand_in.photos == [[Path("p.png")] * 2]


def test_a_url_is_not_fetched_and_that_is_said_once(stand_in):
    table = write_lines(Path("t.tsv"), [f"{letter}\thttps://example.invalid/{letter}.jpg" for letter in "abcd"])
    result = invoke(*TABLE, table, "--no-header", "--source-column", 1, "--image-column", 2)
    assert result.exit_code == 0 and result.stderr.count("not fetched") == 1
    assert stand_in.photos == [[None] * 3, [None]] and result.stdout.split("\t")[2] == "A"


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ("1;a\r\n2\r\n\r\n3;b\r\n", 2, "1;a;A;-0.500000;;\r\n2;;;;;\r\n\r\n3;b;B;-0.500000;;\r\n"),
        ("sep=;\n1;a\n", 2, "sep=;\n1;a;A;-0.500000;;\n"),
        ("a\nb, c\nd\n", 1, 'a,A,-0.500000,,\n"b, c","B, C",-0.500000,,\nd,D,-0.500000,,\n'),
    ],
    ids=["a short row", "Excel's hint", "one column"],
)
def test_a_table_without_a_header_comes_back_without_one(content, column, expected):
    Path("t.csv").write_bytes(content.encode())
    assert invoke(*TABLE, "t.csv", "--no-header", "--source-column", column).stdout_bytes.decode() == expected


def test_a_number_counts_the_columns_of_a_header_too():
    result = invoke(*TABLE, write_lines(Path("t.csv"), ["Spring", "id,caption", "1,a"]), "--source-column", 2)
    assert result.stdout.endswith("1,a,A,-0.500000,,\n") and 'column 2 "caption"' in result.stderr
    table = write_lines(Path("t.csv"), ["2,1", "a,b"])
    assert records(output(*TABLE, table, "--source-column", 2))[0]["translation"] == "A"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "translate it with --no-header"),
        ("--no-header", "--source-column 1"),
        ("--no-header --source-column 0", "a number from 1 to 2"),
        ("--no-header --source-column 2 --image-column photo", "give --image-column a number"),
        ("--no-header --source-column 2 --source-column 2", "same column twice"),
        ("--no-header --source-column 2", "line 3: this has 3 cells, and most rows 2"),
        ("--folder .", "one of --table, --folder and --coco"),
        ("--write-sidecars", "needs --folder"),
    ],
)
def test_refusals(flags, expected):
    assert expected in refusal(*TABLE, write_lines(Path("t.csv"), ["1,a", "2,b", "3,c, d"]), *flags.split())


def test_a_repeated_caption_with_the_same_photo_is_translated_once(stand_in, monkeypatch):
    picture(0).save("p.png")
    table = write_lines(Path("t.csv"), ["en,image", "a,", "a,", "a,p.png", "b,", "c,", "d,", "a,p.png", "a,"])
    assert "".join(row["translation"] for row in records(output(*TABLE, table))) == "AAABCDAA"
    assert "".join(stand_in.asked) == "aabcd"
    monkeypatch.setattr(repeats, "REMEMBERED", 1)
    assert "".join(row["translation"] for row in records(output(*TABLE, table))) == "AAABCDAA"
    assert "".join(stand_in.asked[5:]) == "aabcdaa"


def test_review_fills_its_column_and_the_job_ends_with_the_counts():
    table = write_lines(Path("t.csv"), ["en", "7 cats", "no cats", "cats", '""', "Katzen"])
    terms = write_lines(Path("terms.csv"), ["cats,Katzen", "7,9"])
    result = invoke(*TABLE, table, "--glossary", terms)
    notes = ["number lost: 7; number added: 9", "negation lost", "", "", ""]
    assert [row["review"] for row in records(result.stdout)] == notes
    assert result.stderr.endswith("To review: 2 of 4 translations (number lost 1, number added 1, negation lost 1).\n")
