"""`translate` on tables, on pipes, and around bad rows."""

import csv
import io
import select
import subprocess

import openpyxl
import pytest

from mmnmt_tf import Translator
from mmnmt_tf.translation.jobs import running
from tests.corpora import ENGLISH, GERMAN, invoke, output, photos_of, refusal, write_lines
from tests.processes import finish, start

LOWER = [line.lower() for line in GERMAN]


def test_every_fault_is_named_and_keep_going_translates_the_rest(photo_run, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "CHUNK", 3)
    photos = photos_of(photo_run.parent)
    rows = [[f"00{index}", ENGLISH[index], photos[index].name] for index in range(8)]
    rows[1][2], rows[4][1], rows[5][2], rows[6] = "gone.jpg", "a " * 251, "", ["", "", ""]
    table = write_lines(tmp_path / "t.csv", ["id;Caption;IMAGE", *map(";".join, rows)])
    arguments = "translate", photo_run, "--table", table, "--source-column", "caption", "--image-dir", photos[0].parent
    message = refusal(*arguments, "--out", tmp_path / "out.csv")
    assert all(f"t.csv, line {number}: " in message for number in (3, 6, 7)) and "3 rows are bad" in message
    assert not (tmp_path / "out.csv").exists()

    result = invoke(*arguments, "--keep-going")
    _, *found = csv.reader(io.StringIO(result.stdout), delimiter=";")
    assert result.exit_code == 1 and [row[:3] for row in found] == rows
    assert [row[3] for row in found] == [LOWER[0], "", *LOWER[2:4], "", "", "", LOWER[7]]
    assert [index for index, row in enumerate(found) if row[5]] == [1, 4, 5] and "gone.jpg" in found[1][5]


def test_a_workbook_is_saved_with_its_bad_rows_marked(text_run, tmp_path):
    book, table, out = openpyxl.Workbook(), tmp_path / "t.xlsx", tmp_path / "out.xlsx"
    for row in (["en"], [ENGLISH[0]], ["x" * 5001]):
        book.active.append(row)
    book.save(table)
    assert "Add --out" in refusal("translate", text_run, "--table", table)
    assert "overwrite" in refusal("translate", text_run, "--table", table, "--out", table)
    assert "row 3" in refusal("translate", text_run, "--table", table, "--out", out, "--keep-going")
    _, good, bad = openpyxl.load_workbook(out).active.iter_rows(values_only=True)
    [[(text, score)]] = Translator.load(text_run).n_best(ENGLISH[:1], None, 1)
    assert good[1:4] == (text, pytest.approx(score, abs=1e-5), None) and "limit" in bad[3]


def test_lines_keep_their_places_across_chunks_and_faults(text_run, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "CHUNK", 2)
    monkeypatch.setattr(running, "_REPORT_SECONDS", 0)
    content = "\n".join(ENGLISH[:5]).encode().replace(b"girls", b"\xe9").replace(b"woman", b"\xe9")
    (source := tmp_path / "text.en").write_bytes(content)
    for message in (refusal("translate", text_run, "--source", source), refusal("translate", text_run, stdin=content)):
        assert "line 2: this is not UTF-8" in message and "line 4" in message
    result = invoke("translate", text_run, "--keep-going", stdin=content)
    assert (result.exit_code, result.stdout.splitlines()) == (1, [LOWER[0], "", LOWER[2], "", LOWER[4]])
    assert "Translated 4 rows." in result.stderr
    numbered = output("translate", text_run, "--n-best", 1, stdin="\n".join(ENGLISH[:3]))
    assert [line.split(" ||| ")[:2] for line in numbered.splitlines()] == [[str(n), LOWER[n]] for n in range(3)]


@pytest.mark.slow
def test_a_pipe_is_answered_before_it_closes(text_run):
    process = start("translate", text_run, stdin=subprocess.PIPE)
    for english, german in zip(ENGLISH[:2], LOWER, strict=False):
        print(english, file=process.stdin, flush=True)
        assert select.select([process.stdout], [], [], 200)[0] and process.stdout.readline() == f"{german}\n"
    assert finish(process)[:2] == (0, "")
