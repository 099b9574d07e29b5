from pathlib import Path

import openpyxl
import pytest

from mmnmt_tf import InputError
from mmnmt_tf.data.glossary import read_glossary
from mmnmt_tf.pretrained.meaning_tables import Meaning


def read(tmp_path, text):
    (tmp_path / "terms.csv").write_bytes(text.encode(errors="surrogateescape"))
    return read_glossary(tmp_path / "terms.csv", ("en", "de"))


@pytest.mark.parametrize(
    "text",
    [
        "red ball\tRotball\ndog\tKöter, groß",
        '\ufeffEN,DE\r\nred ball, Rotball\r\n\r\n"dog","Ko\u0308ter, groß"\r\n,\r\n',
        'Deutsch,Englisch\nRotball,red ball\n"Köter, groß",dog',
        "sep=;\r\nOur terms;;\r\nen-US;de-DE;Note\r\ndog;Köter, groß;informal\r\nred ball;Rotball;\r\n",
        "red ball\tRotball\t\ndog\tKöter, groß\ta pet",
        "de;en\nRotball;red ball\nKöter, groß;dog",
        "Rotball\tred ball\nKöter, groß\tdog",
        "Our terms\t\nSpring 2024\n\t\nred ball\tRotball\ndog\tKöter, groß",
        "# Exported on Monday\nRotball;red ball;a toy\nKöter, groß;dog;",
        "Source;Target;\nred\u00a0ball ;Rotball;\ndog;Köter, groß;\ndog;Köter, groß\n",
    ],
)
def test_a_glossary_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == {"red ball": "Rotball", "dog": "Köter, groß"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat,Katze\ndog Hund", "terms.csv, line 2: write a term, a tab or a comma"),
        ("Our terms\ndog,Hund", "line 1: this has no translation. If it is a title"),
        ("dog,Hund,Köter", "line 1: write a term"),
        ("dog,Hund\nDog,Köter", "line 2: Dog is Hund on an earlier line"),
        pytest.param("dog," + "x" * 200_000, "line 1: a cell has at most 1,000 characters", id="a very large cell"),
        ("dog,K\udcf6ter", "line 1: this is not UTF-8 text. Save a glossary as"),
        ("1,dog,Hund\n2,cat,Katze", "More columns need a header"),
        ("en,de\n", "holds no terms"),
        ("English,French\ndog,chien", "one column must be called de"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        read(tmp_path, text)


def test_described_rows_of_a_term_are_its_meanings(tmp_path):
    rows = "en,de,description\nbat,Fledermaus,an animal\ndog,Köter,\nBat,Schläger,a club\n"
    bat = [Meaning(["Fledermaus"], "an animal", []), Meaning(["Schläger"], "a club", [])]
    assert read(tmp_path, rows) == {"bat": bat, "dog": "Köter"}
    with pytest.raises(InputError, match=r"line 5: bat is Fledermaus on an earlier line.*description"):
        read(tmp_path, f"{rows}bat,Keule,")


@pytest.mark.parametrize("size", [5, 20])
def test_a_glossary_without_a_header_is_read_the_right_way_round(tmp_path, size):
    lines = (Path(__file__).parents[1] / "pretrained/glossary_terms.tsv").read_text(encoding="utf-8").splitlines()
    pairs = [line.split("\t") for line in lines[1:]]
    for start in range(0, len(pairs), size):
        some = pairs[start : start + size]
        for way in (1, -1):
            assert read(tmp_path, "\n".join("\t".join(pair[::way]) for pair in some)) == dict(some)


@pytest.mark.parametrize("text", ["kindergarten,Kita", "café,Coffee Shop\ndog,Hund", "en,de\nKöter,dog\nStraße,street"])
def test_loan_words_and_a_header_turn_nothing(tmp_path, text):
    assert read(tmp_path, text) == dict(line.split(",") for line in text.removeprefix("en,de\n").splitlines())


def test_terms_keep_their_case(tmp_path):
    assert read(tmp_path, "US,USA\nus,uns\nEnglish,Englisch") == {"US": "USA", "us": "uns", "English": "Englisch"}


@pytest.mark.parametrize(
    "rows", [[["dog", "Köter"]], [["Terms"], ["description", "DE", "EN"], ["a pet", "Köter", "dog"]]]
)
def test_a_workbook(tmp_path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "terms.xlsx")
    assert read_glossary(tmp_path / "terms.xlsx", ("en", "de")) == {"dog": "Köter"}


def test_json_lines(tmp_path):
    (tmp_path / "terms.jsonl").write_text('{"de": "Hund", "en": "dog", "description": "a pet"}')
    assert read_glossary(tmp_path / "terms.jsonl", ("en", "de")) == {"dog": "Hund"}
