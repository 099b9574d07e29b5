"""JSON Lines: one object on each line. It is written again as the text that it was, with our keys at its end."""

import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mmnmt_tf.data.tables.base import (
    HEADER_WITHIN,
    Layout,
    Record,
    Result,
    Table,
    Writer,
    added_names,
    record_of,
    same_name,
)
from mmnmt_tf.data.tables.text_files import BYTE_ORDER_MARK, lines_with_ends, output, without_end, write_now
from mmnmt_tf.errors import InputError


class JsonLinesTable(Table):
    def __init__(self, path: Path, layout: Layout) -> None:
        lines = (line.removeprefix(BYTE_ORDER_MARK) for line in lines_with_ends(path))
        start = list(itertools.islice(lines, HEADER_WITHIN))
        keys = {key.strip().casefold(): key for line in start for key in _object(line) or ()}
        if not keys:
            raise InputError(f'{path} is not JSON Lines. Write one object on each line, such as {{"en": "A dog."}}.')
        self.header, self._lines, self._layout = list(keys.values()), itertools.chain(start, lines), layout
        layout.places(self.header, str(path))

    def records(self) -> Iterator[Record]:
        for number, line in enumerate(self._lines, 1):
            entries = _object(line)
            if entries is None:
                yield Record(number, line, fault="this is not one JSON object. Mend it." if line.strip() else None)
                continue
            keys = [*entries, *(key for key in self.header if not any(same_name(key, own) for own in entries))]
            try:
                places = self._layout.places(keys, "this")
            except InputError:
                places = {}
            if not places or any(places.get(role, 0) >= len(entries) for role in ("source", "target")):
                yield Record(number, line, fault="this must have the same keys for its text as the other lines, once.")
                continue
            places = {role: place for role, place in places.items() if place < len(entries)}
            cells = list(entries.values())
            if any(isinstance(cells[place], dict | list | bool) for place in places.values()):
                yield Record(number, line, fault="a caption or a photo's name is not a string. Put it in quotes.")
            else:
                yield record_of(number, line, [str(cell or "") for cell in cells], places)

    @contextmanager
    def writing(self, out: Path | None) -> Iterator[Writer]:
        def write(rows: Iterable[tuple[Record, Result]]) -> None:
            write_now(file, "".join(_line(record.kept, result) for record, result in rows))

        with output(out) as file:
            yield write


def _object(line: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        # Numbers stay as they were written.
        if isinstance(value := json.loads(line, parse_float=str, parse_int=str, parse_constant=lambda _: None), dict):
            return value
    return None


def _line(line: str, result: Result) -> str:
    if not line.strip():
        return line
    text, entries = without_end(line), _object(line)
    end = line.removeprefix(text) or "\n"
    if entries is None:
        return json.dumps({"line": text, **result._asdict()}, ensure_ascii=False) + end
    added = json.dumps(dict(zip(added_names(list(entries)), result, strict=True)), ensure_ascii=False)
    return text.rstrip().removesuffix("}") + (", " if entries else "") + added.removeprefix("{") + end
