"""Takes requests in, within limits on their size, their time and their number."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mmnmt_tf.errors import InputError
from mmnmt_tf.serving.protocol import TooLargeError

MAX_BODY_BYTES = 32 * 2**20
MAX_PENDING = 64
UPLOAD_SECONDS = 60
_CLIENT_GONE = 499  # nginx's number for it. Only the log sees it.


class Intake:
    """Bounds how many requests may wait, so that load cannot exhaust memory."""

    def __init__(self) -> None:
        self.pending = 0

    async def answer(self, request: Request, start: Callable[[bytes], Future[bytes]]) -> bytes:
        """`start` begins the work on a body. That work is cancelled if the client goes."""
        if self.pending >= MAX_PENDING:
            raise HTTPException(429, f"{MAX_PENDING} requests are already waiting. Try again.", {"Retry-After": "1"})
        self.pending += 1
        try:
            work = asyncio.wrap_future(start(await _read_body(request)))
            # After the body, only a disconnection can arrive.
            gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            gone.cancel()
            if work.cancel():
                raise HTTPException(_CLIENT_GONE, "The client has gone.")
            return work.result()
        finally:
            self.pending -= 1


async def _read_body(request: Request) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip"):
        raise HTTPException(415, "Content-Encoding must be gzip, or left out.")
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
    except ClientDisconnect:
        raise HTTPException(_CLIENT_GONE, "The connection closed before the body's end.") from None
    return await asyncio.to_thread(_unzipped, body) if encoding == "gzip" else bytes(body)


def _unzipped(body: bytearray) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The body is not whole gzip data ({error}).") from None
    _check_size(len(content))
    return content


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes. Send fewer or smaller photos.")
