"""`translate --coco` changes the captions, and nothing else."""

import copy
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmnmt_tf.data.coco import write_with_captions
from tests.corpora import invoke, output, refusal
from tests.images.fixtures import picture

COMMAND = "translate", "run", "--coco", "in.json", "--out", "out.json"
COCO = {
    "info": {"year": 2017, "caption": "not ours", "scale": 1.5, "none": None, "big": 10**30},
    "annotations": [
        {"image_id": index % 2, "id": 50 + index, "caption": f"é {'abcdefgh'[index]}"} for index in range(8)
    ],
    "images": [{"id": index, "file_name": f"{index}.png", "crowd": [True, [], {}]} for index in range(2)],
}


@pytest.fixture
def coco(stand_in):
    for index in range(2):
        picture(index).save(f"{index}.png")
    Path("in.json").write_text(json.dumps(COCO))
    return copy.deepcopy(COCO)


def test_captions_are_translated_photo_by_photo_and_put_back_in_order(stand_in, coco):
    Path("in.json").write_text(json.dumps(coco, indent=2, ensure_ascii=False), encoding="utf-8-sig")
    output(*COMMAND, "--image-dir", ".")
    for annotation in coco["annotations"]:
        annotation["caption"] = annotation["caption"].upper()
    assert Path("out.json").read_text() == json.dumps(coco)
    assert stand_in.photos == [[Path("0.png")] * 4, [Path("1.png")] * 4]


def test_without_a_folder_the_text_is_translated_and_notes_go_to_the_log(stand_in, coco):
    coco["annotations"][1]["caption"] = "the\x1b dog"
    Path("in.json").write_text(json.dumps(coco))
    log = invoke(*COMMAND).stderr
    assert "--image-dir" in log and "annotation 2 (id 51): to review: left in English" in log
    assert not any(map(any, stand_in.photos))


def test_bad_annotations_are_named_and_left_blank(coco):
    annotations = coco["annotations"]
    annotations[0]["image_id"], annotations[1]["caption"], annotations[2] = 9, ["a"], "stray"
    Path("in.json").write_text(json.dumps(coco))
    message = refusal(*COMMAND, "--image-dir", ".")
    assert "annotation 1 (id 50): none of the" in message and "3 rows are bad" in message
    assert not Path("out.json").exists()
    assert invoke(*COMMAND, "--image-dir", ".", "--keep-going").exit_code == 1
    found = json.loads(Path("out.json").read_text())["annotations"]
    assert found[0]["caption"] == "" and found[1:3] == annotations[1:3] and found[3]["caption"] == "É D"


def test_the_same_command_goes_on(stand_in, coco):
    stand_in.most = 4
    assert "Repeat the command" in refusal(*COMMAND, "--image-dir", ".")
    stand_in.most = None
    output(*COMMAND, "--image-dir", ".")
    assert len(stand_in.asked) == 8 and json.loads(Path("out.json").read_text())["annotations"][0]["caption"] == "É A"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"annotations": [\n{"caption": "a"},\n]}', "in.json, line "),
        (b'{"annotations":\n[{"caption": "\xe9"}]}', "line 2: this is not UTF-8"),
        (b'{"annotations": [{"caption": "a", "x": NaN}]}', "NaN"),
        (b'{"annotations": [{"bbox": []}]}', "a COCO file of captions"),
        (b'{"annotations": [{"caption": "a"}], "images": [{"id": 1}, {"id": 1, "file_name": "b"}]}', "have the id 1"),
        (b"", "line 1, column 1"),
    ],
)
def test_refusals(stand_in, content, expected):
    Path("in.json").write_bytes(content)
    assert expected in refusal(*COMMAND, "--image-dir", ".")


def test_the_input_is_never_the_output(coco):
    assert "overwrite" in refusal(*COMMAND[:-1], "in.json")
    assert "overwrite" in refusal(*COMMAND[:-1], "0.png", "--image-dir", ".")
    assert "needs --out" in refusal(*COMMAND[:-2])


TEXTS = st.text('a"\\\n\0é😀.')
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS


@settings(max_examples=30)
@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8))
def test_any_other_field_comes_back(tmp_path_factory, value):
    path, out = (tmp_path_factory.getbasetemp() / name for name in ("any.json", "copy.json"))
    path.write_text(json.dumps({"annotations": [{"more": value, "caption": "a"}]}))
    with out.open("wb") as file:
        write_with_captions(path, iter(["b"]), file)
    assert json.loads(out.read_text()) == {"annotations": [{"more": value, "caption": "b"}]}
