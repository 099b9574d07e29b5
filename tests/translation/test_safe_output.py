"""No input and no earlier output is lost, however `translate` ends, and the same command goes on."""

import json
import multiprocessing
import os
import random
import signal
import sys
from pathlib import Path

import openpyxl
import pytest

from mmnmt_tf.cli import main
from mmnmt_tf.outputs import safe_output
from tests.corpora import invoke, output, refusal, write_lines
from tests.images.fixtures import picture
from tests.processes import contents
from tests.translation.stand_in import translate_in_this_process

pytestmark = pytest.mark.usefixtures("stand_in")

LINES = [f"a dog number {number}" for number in range(10)]
TRANSLATED = "".join(f"{line.upper()}\n" for line in LINES)
COMMAND = "translate", "run", "--source", "in.txt", "--out", "out.txt"


@pytest.fixture(autouse=True)
def source(stand_in):
    return write_lines(Path("in.txt"), LINES)


def side_files():
    return [path.name for path in Path().glob("*partial*")]


@pytest.mark.parametrize(
    ("stream", "mode", "flags"), [("stdin", "r", ["--out", "in.txt"]), ("stdout", "a", ["--source", "in.txt"])]
)
def test_a_redirection_is_another_name_for_the_input(source, monkeypatch, stream, mode, flags):
    with source.open(mode) as file, monkeypatch.context() as patch, pytest.raises(Exception, match="overwrite"):
        patch.setattr(sys, stream, file)
        main(["translate", "run", *flags], standalone_mode=False)
    assert source.read_text().splitlines() == LINES


def test_no_input_can_be_the_output(source):
    Path("soft").symlink_to(source)
    Path("hard").hardlink_to(source)
    picture(0).save("p.png")
    table = write_lines(Path("t.csv"), ["en,image", "a,p.png"])
    for out in ("soft", "hard", "run/model.safetensors"):
        assert "overwrite" in refusal(*COMMAND[:-1], out)
    assert "overwrite" in refusal("translate", "run", "--table", table, "--out", "p.png")
    assert "overwrite" in refusal("explain", "run", "--text", "a", "--image", "p.png", "--out", "p.png")
    assert "overwrite" in refusal("extract", "--images", source, "--out", "soft")
    write_lines(Path("out.txt.partial"), ["mine"])
    assert "in the way" in refusal(*COMMAND) and Path("out.txt.partial").read_text() == "mine\n"


@pytest.mark.parametrize("ending", [".txt", ".xlsx"])
def test_a_link_and_a_mode_are_kept(ending):
    flags, real, link = write_input(ending), write_lines(Path(f"real{ending}"), ["old"]), Path(f"link{ending}")
    real.chmod(0o600)
    link.symlink_to(real)
    output("translate", "run", *flags, "--out", link)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600 and real.read_bytes() != b"old\n"
    assert not side_files()


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("out.txt")
    with os.fdopen(os.open("out.txt", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        output(*COMMAND)
        assert pipe.read() == TRANSLATED


def test_two_jobs_cannot_share_an_output():
    with safe_output(Path("out.txt")) as file:
        file.write(b"first")
        assert "Another process" in refusal(*COMMAND)
    assert Path("out.txt").read_text() == "first"


def interrupt(stand_in, *arguments, stdin=None):
    """After six rows."""
    stand_in.most = 6
    assert "Repeat the command" in refusal(*arguments, stdin=stdin)
    stand_in.most, stand_in.asked = None, []


@pytest.mark.parametrize("piped", [False, True])
def test_the_same_command_goes_on(stand_in, source, piped):
    arguments = ("translate", "run", "--out", "out.txt") if piped else COMMAND
    (out := write_lines(Path("out.txt"), ["old"])).chmod(0o600)
    interrupt(stand_in, *arguments, stdin=source.read_text())
    assert out.read_text() == "old\n" and side_files() == ["out.txt.partial"]
    assert Path("out.txt.partial").stat().st_mode & 0o777 == 0o600
    output(*arguments, "--batch-size", 2, stdin=source.read_text())
    assert out.read_text() == TRANSLATED and stand_in.asked == LINES[6:] and not side_files()


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        (lambda: write_lines(Path("in.txt"), [*LINES[:4], "a cat", *LINES[5:]]), 4),
        (lambda: picture(1).save("p.png"), 2),
        (lambda: write_lines(Path("run/model.safetensors"), ["trained further"]), 0),
        (lambda: write_lines(Path("terms.csv"), ["dog,Köter"]), 0),
        (lambda: ["--beam", 2], 0),
        (lambda: ["--tokenized"], 0),
        (lambda: os.truncate("out.txt.partial", Path("out.txt.partial").stat().st_size - 1), 5),
    ],
    ids=["input", "photo", "model", "glossary", "beam", "tokenized", "a torn journal"],
)
def test_only_rows_that_would_come_out_the_same_are_reused(stand_in, change, reused):
    picture(0).save("p.png")
    photos, terms = (
        write_lines(Path("photos.txt"), ["", "", "p.png", *[""] * 7]),
        write_lines(Path("terms.csv"), ["dog,Hund"]),
    )
    arguments = *COMMAND, "--images", photos, "--glossary", terms
    interrupt(stand_in, *arguments)
    output(*arguments, *(flags if isinstance(flags := change(), list) else []))
    assert stand_in.asked == Path("in.txt").read_text().splitlines()[reused:]


def write_input(ending):
    """For an output with this ending. Returns the flags that name it."""
    path = Path(f"in{ending}")
    if ending == ".json":
        annotations = [{"id": number, "image_id": 1, "caption": line} for number, line in enumerate(LINES)]
        path.write_text(json.dumps({"images": [{"id": 1}], "annotations": annotations}))
    elif ending == ".tsv":
        path.mkdir()
        for number, line in enumerate(LINES):
            picture(number, 8, 8).save(write_lines(path / f"{number}.txt", [line]).with_suffix(".png"))
    elif ending == ".xlsx":
        book = openpyxl.Workbook()
        for line in ["en", *LINES]:
            book.active.append([line])
        book.save(path)
    else:
        write_lines(
            path, {".txt": LINES, ".csv": ["en", *LINES], ".jsonl": [f'{{"en": "{x}"}}' for x in LINES]}[ending]
        )
    return {".txt": "--source", ".json": "--coco", ".tsv": "--folder"}.get(ending, "--table"), path


def in_a_process(arguments, **faults):
    """Its exit code. It is forked from one that has done the imports."""
    processes = multiprocessing.get_context("forkserver")
    jobs = [f"mmnmt_tf.translation.jobs.{kind}" for kind in ("files", "coco", "folders")]
    processes.set_forkserver_preload(["pytest", "tests.translation.stand_in", *jobs])
    process = processes.Process(target=translate_in_this_process, args=(arguments, Path("log")), kwargs=faults)
    process.start()
    process.join(60)
    process.kill()
    return process.exitcode


@pytest.mark.slow
@pytest.mark.parametrize("ending", [".txt", ".csv", ".jsonl", ".xlsx", ".json", ".tsv"])
def test_a_kill_or_a_full_disk_at_any_point_loses_nothing(ending):
    (flag, source), out, dice = write_input(ending), Path(f"out{ending}"), random.Random(0)
    arguments, inputs = ("run", flag, source, "--out", out), contents(Path())
    out.write_bytes(b"old")
    assert in_a_process(arguments) == 0
    complete, calls = out.read_bytes(), int(Path("log").read_text().split()[-1])
    # The last calls put the file in place, so they get more than their share.
    kills = [{"kill_at": at} for at in dice.sample(range(1, calls - 20), 8) + dice.sample(range(calls - 20, calls), 6)]
    for fault in kills + [{"most_bytes": dice.randrange(1, len(complete))} for _ in range(3)]:
        out.write_bytes(b"old")
        code = in_a_process(arguments, **fault)
        if "kill_at" in fault:
            assert code == -signal.SIGKILL and out.read_bytes() in (b"old", complete)
        else:
            log = Path("log").read_text()
            assert code == 1 and "disk is full" in log and "Traceback" not in log and out.read_bytes() == b"old"
        assert inputs.items() <= contents(Path()).items()
        assert invoke("translate", *arguments).exit_code == 0 and out.read_bytes() == complete and not side_files()
