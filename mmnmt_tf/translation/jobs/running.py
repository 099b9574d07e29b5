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
    count, faults, progress = 0, _Faults(), _Progress("Checked")
    for row in filter(None, rows):
        faults.note(checker.checked(row))
        count += not row.follows
        progress.report(count)
    if faults.count:
        raise InputError(f"{faults}. Mend that, or add --keep-going to translate the rest.")
    return count


class Chunker:
    """`checker` is None for rows that have passed already. With `keep_going`, bad rows are only named and counted."""

    def __init__(self, checker: RowChecker | None, keep_going: bool) -> None:
        self._checker, self._keep_going, self._faults = checker, keep_going, _Faults()

    def chunks(self, rows: Iterator[Row | None]) -> Iterator[list[Row]]:
        chunks = _chunks(rows)
        rest = itertools.chain.from_iterable(chunks)
        for chunk in chunks:
            if self._checker:
                chunk = list(map(self._checker.checked, chunk))
                if not self._keep_going and any(row.error for row in chunk):
                    refuse_bad_rows(itertools.chain(chunk, rest), self._checker)
                for row in chunk:
                    self._faults.note(row)
            yield chunk

    def report_faults(self) -> None:
        if self._faults.count:
            raise InputError(f"{self._faults}. All others are translated.")


def translated_chunks(chunks: Iterable[list[Row]], translate: Translate, total: int | None) -> Iterator[Translated]:
    done, progress = 0, _Progress("Translated", total)
    for chunk in chunks:
        good = [row for row in chunk if not row.error]
        found = iter(translate(good) if good else [])
        yield [(row, [] if row.error else next(found)) for row in chunk]
        done += sum(not row.follows for row in chunk)
        progress.report(done)


def _chunks(rows: Iterator[Row | None]) -> Iterator[list[Row]]:
    """A pause in a pipe ends a chunk, since whoever writes to it may be waiting for the answer."""
    chunk: list[Row] = []
    for row in rows:
        if chunk and (row is None or _is_full(chunk, row)):
            yield chunk
            chunk = []
        if row:
            chunk.append(row)
    if chunk:
        yield chunk


def _is_full(chunk: list[Row], following: Row) -> bool:
    """A record's captions stay together. So do a photo's, within reason, since each chunk encodes its photos anew."""
    same_photo = following.photo is not None and following.photo == chunk[-1].photo
    return not following.follows and len(chunk) >= (2 * CHUNK if same_photo else CHUNK)


class _Faults:
    """Names and counts bad rows. What spoils all captions of a record is said once."""

    def __init__(self) -> None:
        self.count, self._said = 0, set[str]()

    def note(self, row: Row) -> None:
        if not row.follows:
            self._said.clear()
        if row.error and row.error not in self._said:
            self.count += not self._said
            self._said.add(row.error)
            log.error(row.error)

    def __str__(self) -> str:
        return "1 row is bad" if self.count == 1 else f"{self.count:,} rows are bad"


class _Progress:
    """Whole lines, which suit a log as well as a terminal."""

    def __init__(self, verb: str, total: int | None = None) -> None:
        self._verb, self._total, self._last = verb, total, time.monotonic()

    def report(self, done: int) -> None:
        if done >= CHUNK and done != self._total and time.monotonic() - self._last >= _REPORT_SECONDS:
            self._last = time.monotonic()
            log.info(f"{self._verb} {done:,}{f' of {self._total:,}' if self._total else ''} rows.")
