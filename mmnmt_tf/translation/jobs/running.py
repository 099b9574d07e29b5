"""Translates rows a chunk at a time, so that memory stays level and results appear as they are made."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from mmnmt_tf.errors import InputError
from mmnmt_tf.translation.jobs.rows import Row, RowChecker

if TYPE_CHECKING:
    from mmnmt_tf.translation.translator import Hypothesis

log = logging.getLogger(__name__)

CHUNK = 1024  # rows: enough to fill batches with sentences of like length
_REPORT_SECONDS = 10
Translated = list[tuple[Row, list["Hypothesis"]]]  # a bad row has no hypothesis


def refuse_bad_rows(rows: Iterable[Row | None], checker: RowChecker) -> int:
    """Name every fault, and raise if there is any. Otherwise return the number of rows."""
    count, faults, progress = 0, 0, _Progress("Checked")
    for count, row in enumerate(filter(None, rows), 1):
        if error := checker.checked(row).error:
            faults += 1
            log.error(error)
        progress.report(count)
    if faults:
        raise InputError(f"{_bad_rows(faults)}. Mend that, or add --keep-going to translate the rest.")
    return count


def checked_chunks(rows: Iterator[Row | None], checker: RowChecker | None, keep_going: bool) -> Iterator[list[Row]]:
    """`checker` is None for rows that have passed already. With `keep_going`, the error comes after the last chunk."""
    faults = 0
    for chunk in _chunks(rows):
        if checker:
            chunk = list(map(checker.checked, chunk))
            errors = [row.error for row in chunk if row.error]
            if errors and not keep_going:
                refuse_bad_rows(itertools.chain(chunk, rows), checker)
            for error in errors:
                log.error(error)
            faults += len(errors)
        yield chunk
    if faults:
        raise BadRows(f"{_bad_rows(faults)}. All others are translated.")


class BadRows(InputError):
    """The output is whole, but for these rows."""


def translated_chunks(
    chunks: Iterable[list[Row]], translate: Callable[[list[Row]], list[list["Hypothesis"]]], total: int | None
) -> Iterator[Translated]:
    done, progress = 0, _Progress("Translated", total)
    for chunk in chunks:
        good = [row for row in chunk if not row.error]
        found = iter(translate(good) if good else [])
        yield [(row, [] if row.error else next(found)) for row in chunk]
        done += len(chunk)
        progress.report(done)


def _chunks(rows: Iterator[Row | None]) -> Iterator[list[Row]]:
    """A pause in a pipe ends a chunk, since whoever writes to it may be waiting for the answer."""
    chunk: list[Row] = []
    for row in rows:
        if row:
            chunk.append(row)
        if chunk and (row is None or len(chunk) == CHUNK):
            yield chunk
            chunk = []
    if chunk:
        yield chunk


def _bad_rows(count: int) -> str:
    return "1 row is bad" if count == 1 else f"{count:,} rows are bad"


class _Progress:
    """Whole lines, which suit a log as well as a terminal."""

    def __init__(self, verb: str, total: int | None = None) -> None:
        self._verb, self._total, self._last = verb, total, time.monotonic()

    def report(self, done: int) -> None:
        if done >= CHUNK and done != self._total and time.monotonic() - self._last >= _REPORT_SECONDS:
            self._last = time.monotonic()
            log.info(f"{self._verb} {done:,}{f' of {self._total:,}' if self._total else ''} rows.")
