import pytest

from mmnmt_tf import InputError
from mmnmt_tf.data.glossary import read_glossary


def read(tmp_path, text):
    (tmp_path / "terms.csv").write_bytes(text.encode())
    return read_glossary(tmp_path / "terms.csv", ("en", "de"))


@pytest.mark.parametrize(
    "text",
    [
        "red ball\tRotball\ndog\tKöter, groß",
        '\ufeffEN,DE\r\nRed Ball, Rotball\r\n\r\n"dog","Ko\u0308ter, groß"\r\n,\r\n',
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
        ("en,de\n", "holds no terms"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        read(tmp_path, text)
