import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmnmt_tf.text.lines import read_lines
from tests.corpora import refusal

LINES = st.lists(st.text("aß é\t\u00a0\u2028\u2029\u0085\x0b\x0c\x1c😀<@"), max_size=6)


@given(LINES, st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans(), st.booleans())
def test_only_a_line_end_ends_a_line(tmp_path_factory, lines, end, mark, final_end, zipped):
    text = "\ufeff" * mark + "".join(line + end for line in lines)
    content = (text if final_end or not lines or not lines[-1] else text.removesuffix(end)).encode()
    path = tmp_path_factory.getbasetemp() / ("lines.gz" if zipped else "lines")
    path.write_bytes(gzip.compress(content) if zipped else content)
    assert read_lines(path) == lines


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encodings_are_refused_by_line(encoding, line):
    message = refusal("tokenize", "--lang", "de", stdin="Hund\nMädchen\n".encode(encoding))
    assert f"standard input, line {line}" in message and "UTF-8" in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"a\rb\nc\n", ["a b", "c"]), (b"a\nb\rc\r\r\n", ["a", "b c"]), (b"a\rb\r\rc", ["a", "b", "", "c"])],
)
def test_a_lone_cr_ends_a_line_only_in_a_file_without_lf(tmp_path, content, expected):
    (tmp_path / "text").write_bytes(content)
    assert read_lines(tmp_path / "text") == expected
