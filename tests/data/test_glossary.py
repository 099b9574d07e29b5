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
        "Source;Target;\nred\u00a0ball ;Rotball;\ndog;Köter, groß;\ndog;Köter, groß\n",
    ],
)
def test_a_glossary_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == {"red ball": "Rotball", "dog": "Köter, groß"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cat,Katze\ndog Hund", "terms.csv, line 2: write a term, a tab or a comma"),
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
