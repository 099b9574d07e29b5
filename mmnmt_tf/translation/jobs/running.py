"""Translates rows a chunk at a time, so that memory stays level and results appear as they are made."""

import itertools
import logging
import time
from collections.abc import Iterable, Iterator

from mmnmt_tf.errors import InputError
from mmnmt_tf.translation.jobs.journal import Found, Translate
from mmnmt_tf.translation.jobs.rows import Row, RowChecker

log = logging.getLogger(__name__)

CHUNK = 1024  # rows: enough to fill batches with sentences of like length
_REPORT_SECONDS = 10
Translated = list[tuple[Row, Found]]  # nothing is found for a bad row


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


class Chunker:
    """`checker` is None for rows that have passed already. With `keep_going`, bad rows are only named and counted."""

    def __init__(self, checker: RowChecker | None, keep_going: bool) -> None:
        self._checker, self._keep_going, self.faults = checker, keep_going, 0

    def chunks(self, rows: Iterator[Row | None]) -> Iterator[list[Row]]:
        for chunk in _chunks(rows):
            if self._checker:
                chunk = list(map(self._checker.checked, chunk))
                errors = [row.error for row in chunk if row.error]
                if errors and not self._keep_going:
                    refuse_bad_rows(itertools.chain(chunk, rows), self._checker)
                for error in errors:
                    log.error(error)
                self.faults += len(errors)
            yield chunk

    def report_faults(self) -> None:
        if self.faults:
            raise InputError(f"{_bad_rows(self.faults)}. All others are translated.")


def translated_chunks(chunks: Iterable[list[Row]], translate: Translate, total: int | None) -> Iterator[Translated]:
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
