"""JSON Lines: one object on each line. It is written again as the text that it was, with our keys at its end."""

import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from mmnmt_tf.data.tables.base import Chunks, Record, Table, record_of
from mmnmt_tf.data.tables.columns import HEADER_WITHIN, Layout, plain_name
from mmnmt_tf.data.tables.text_files import BYTE_ORDER_MARK, lines_with_ends, without_end
from mmnmt_tf.errors import InputError
from mmnmt_tf.outputs import write_now


class JsonLinesTable(Table):
    """Its header is the keys of all its lines."""

    def __init__(self, path: Path, layout: Layout, encoding: str | None) -> None:
        lines = _lines(path, encoding)
        start = list(itertools.islice(lines, HEADER_WITHIN))
        if not _keys(start):
            raise InputError(f'{path} is not JSON Lines. Write one object on each line, such as {{"en": "A dog."}}.')
        self.header = _keys(_lines(path, encoding) if path.is_file() else start)  # a pipe can be read only once
        self._places = layout.places(self.header, str(path))
        self._wanted = {role: self.header[place] for role, place in self._places.items()}
        self._lines = itertools.chain(start, lines)

    def records(self) -> Iterator[Record]:
        for number, line in enumerate(self._lines, 1):
            if (entries := _object(line)) is not None:
                yield self._record(number, line, entries)
            else:
                yield Record(number, line, fault="this is not one JSON object. Mend it." if line.strip() else None)

    def _record(self, number: int, line: str, entries: dict[str, Any]) -> Record:
        keys, values, places = list(map(plain_name, entries)), list(entries.values()), {}
        for role, name in self._wanted.items():
            if keys.count(plain_name(name)) == 1:
                places[role] = keys.index(plain_name(name))
            elif role != "image" or plain_name(name) in keys:
                return Record(number, line, fault=f"this must have {name} among its keys, once.")
        if any(isinstance(values[place], dict | list | bool) for place in places.values()):
            return Record(number, line, fault="a caption or a photo's name is not a string. Put it in quotes.")
        return record_of(number, line, [value if isinstance(value, str) else "" for value in values], places)

    def write(self, chunks: Chunks, file: IO[bytes], ending: str) -> None:
        names = self.added_names()
        for chunk in chunks:
            lines = (_line(record.kept, dict(zip(names, added, strict=True))) for record, added in chunk)
            write_now(file, "".join(lines))


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    return (line.removeprefix(BYTE_ORDER_MARK) for line in lines_with_ends(path, encoding))


def _keys(lines: Iterable[str]) -> list[str]:
    return list({plain_name(key): key for line in lines for key in _object(line) or ()}.values())


def _object(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        # Numbers stay as they were written.
        if isinstance(value := json.loads(line, parse_float=str, parse_int=str, parse_constant=lambda _: None), dict):
            return value
    return None


def _line(line: str, added: dict[str, Any]) -> str:
    if not line.strip():
        return line
    text, entries = without_end(line), _object(line)
    end = line.removeprefix(text) or "\n"
    if entries is None:
        return json.dumps({"line": text, **added}, ensure_ascii=False) + end
    ours = json.dumps(added, ensure_ascii=False).removeprefix("{")
    return text.rstrip().removesuffix("}") + (", " if entries else "") + ours + end
