"""Reads the tables in `meanings/`."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).with_name("meanings")


@cache
def rows(name: str) -> list[dict[str, str]]:
    header, *lines = (line.split("\t") for line in (FOLDER / name).read_text(encoding="utf-8").splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]
