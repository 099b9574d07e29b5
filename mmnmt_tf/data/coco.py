"""COCO's JSON file of captions. It is read and written as a stream, so that its size does not matter."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import ijson

from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import opened

_BRACKETS = {"start_map": "{", "end_map": "}", "start_array": "[", "end_array": "]"}


def entries(path: Path, key: str) -> Iterator[Any]:
    """Each entry of the list "images" or "annotations"."""
    with _json_file(path) as file:
        yield from ijson.items(file, f"{key}.item")


def write_with_captions(path: Path, captions: Iterator[str], out: IO[bytes]) -> None:
    """Copies the file, with one of `captions` for each annotation. It is spelt as `json.dump` and COCO spell it."""
    caption, separator = "", ""
    with _json_file(path) as file:
        for place, event, value in ijson.parse(file):
            ends = event in ("end_map", "end_array")
            if place == "annotations.item" and not ends and event != "map_key":
                caption = next(captions)
            elif place == "annotations.item.caption" and event == "string":
                value = caption
            # A number is a Decimal, which keeps all its digits. All is ASCII, since COCO's tools name no encoding.
            text = _BRACKETS.get(event) or (str(value) if event == "number" else json.dumps(value))
            out.write((text if ends else separator + text).encode())
            separator = {"start_map": "", "start_array": "", "map_key": ": "}.get(event, ", ")


@contextmanager
def _json_file(path: Path) -> Iterator[IO[bytes]]:
    with opened(path, "rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            file.seek(0)
        try:
            yield file
        except ijson.JSONError, UnicodeError, ArithmeticError:
            raise InputError(f"{_fault(path)}. Mend it, or save it again as UTF-8 JSON.") from None


def _fault(path: Path) -> str:
    """ijson does not say where a fault is, and Python's own parser does."""
    with opened(path, "rb") as file:
        content = file.read()
    try:
        json.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return f"{path}, line {line}: this is not UTF-8 text"
    except json.JSONDecodeError as error:
        return f"{path}, line {error.lineno}, column {error.colno}: this is not JSON ({error.msg})"
    except ValueError, RecursionError:
        pass
    return f"{path} holds what JSON does not allow, such as NaN"
