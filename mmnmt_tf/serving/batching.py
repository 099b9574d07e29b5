"""Runs predictions on a few threads. A thread that comes free takes the waiting requests as one batch."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import NamedTuple

from mmnmt_tf.errors import InputError
from mmnmt_tf.serving.protocol import MAX_BATCH, Prediction, read_request, write_reply
from mmnmt_tf.serving.served_model import ServedModel

_MERGED_BYTES = 1 << 20  # larger requests run alone, so that a batch needs no more memory than one request may


class _Waiting(NamedTuple):
    model: ServedModel
    body: bytes
    reply: Future[bytes]


Job = tuple[_Waiting, Prediction]


class Batcher:
    def __init__(self, workers: Executor) -> None:
        self._workers, self._lock = workers, threading.Lock()
        self._waiting: deque[_Waiting] = deque()

    def submit(self, model: ServedModel, body: bytes) -> Future[bytes]:
        """Cancelling the future drops the request, unless it has begun."""
        waiting = _Waiting(model, body, Future())
        with self._lock:
            self._waiting.append(waiting)
        self._workers.submit(self._work)
        return waiting.reply

    def _work(self) -> None:
        jobs: list[Job] = []
        for waiting in self._take():
            with _failing(waiting):
                jobs.append((waiting, read_request(waiting.body, waiting.model.shapes)))
        for batch in _batches(jobs):
            _run(batch)

    def _take(self) -> list[_Waiting]:
        taken: list[_Waiting] = []
        with self._lock:
            while self._waiting and len(taken) < MAX_BATCH:
                if taken and sum(len(each.body) for each in [*taken, self._waiting[0]]) > _MERGED_BYTES:
                    break
                if (waiting := self._waiting.popleft()).reply.set_running_or_notify_cancel():
                    taken.append(waiting)
        return taken


def _batches(jobs: list[Job]) -> Iterator[list[Job]]:
    by_kind: dict[object, list[list[Job]]] = {}
    for job in jobs:
        waiting, request = job
        # Attention is padded to its batch, so it runs alone. Text alone should not wait for others' photos.
        alone = id(job) if request.signature == "with_attention" else None
        batches = by_kind.setdefault(
            (id(waiting.model), request.signature, any(request.columns.get("image", [])), alone), []
        )
        if not batches or sum(each.rows for _, each in batches[-1]) + request.rows > MAX_BATCH:
            batches.append([])
        batches[-1].append(job)
    return (batch for batches in by_kind.values() for batch in batches)


def _run(batch: list[Job]) -> None:
    model, first = batch[0][0].model, batch[0][1]
    columns = {name: [value for _, request in batch for value in request.columns[name]] for name in first.columns}
    with _failing(*(waiting for waiting, _ in batch)):
        try:
            outputs, start = model.predict(first.signature, columns, name_rows=len(batch) == 1), 0
        except InputError:
            if len(batch) == 1:
                raise
            for job in batch:  # only the request that is at fault may fail
                _run([job])
            return
        for waiting, request in batch:
            own = {name: rows[start : start + request.rows] for name, rows in outputs.items()}
            waiting.reply.set_result(write_reply(own, request.by_rows))
            start += request.rows


@contextmanager
def _failing(*requests: _Waiting) -> Iterator[None]:
    """Hands any error to the requests that wait for this work."""
    try:
        yield
    except Exception as error:
        for waiting in requests:
            if not waiting.reply.done():
                waiting.reply.set_exception(error)
