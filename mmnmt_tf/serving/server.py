"""Serves an export over TensorFlow Serving's REST protocol, with a page for trying it."""

import asyncio
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mmnmt_tf.data.sentences import MAX_CHARACTERS, MAX_PIECES
from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import MAX_PIXELS, MAX_SIDE
from mmnmt_tf.serving.protocol import MAX_BATCH, TooLargeError, read_request, write_reply
from mmnmt_tf.serving.served_model import MAX_REPLY_VALUES, MAX_TEXT_BYTES, ServedModel

MAX_BODY_BYTES = 32 * 2**20
MAX_PENDING = 64
UPLOAD_SECONDS = 60

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'"


def serve(export_dir: Path, host: str, port: int, name: str) -> None:
    """Run until Ctrl-C or SIGTERM, which let the requests in hand finish. Port 0 takes any free port."""
    # Before the model loads, so that a busy port is reported at once.
    with _listen(host, port) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(export_dir, name), log_level="warning"))
        address = f"[{host}]" if ":" in host else host
        print(f"Serving {name} at http://{address}:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def create_app(export_dir: Path, name: str = "mmnmt") -> FastAPI:
    if not name or {"/", ":"} & set(name):
        raise InputError(f"The model's name is part of its URL, so it cannot be empty or hold / or : ({name!r}).")
    model = ServedModel(export_dir)
    model.warm_up()
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(openapi_url=None, exception_handlers=dict.fromkeys([HTTPException, InputError, 500], _error_reply))
    app.include_router(_model_routes(model, name))
    app.mount("/page", StaticFiles(directory=_PAGE))

    @app.get("/")
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/info")
    async def info() -> dict[str, Any]:
        limits = {
            "body_bytes": MAX_BODY_BYTES,
            "batch": MAX_BATCH,
            "text_bytes": MAX_TEXT_BYTES,
            "pixels": MAX_PIXELS,
            "side_pixels": MAX_SIDE,
            "characters": MAX_CHARACTERS,
            "pieces": MAX_PIECES,
            "reply_values": MAX_REPLY_VALUES,
            "pending_requests": MAX_PENDING,
            "upload_seconds": UPLOAD_SECONDS,
        }
        return {"name": name, "version": str(model.version), **model.settings, "limits": limits}

    return app


def _model_routes(model: ServedModel, name: str) -> APIRouter:
    version = str(model.version)
    predictor = _Predictor(model)

    async def require_served(request: Request) -> None:
        asked = request.path_params
        if asked["model_name"] != name or asked.get("version", version).lstrip("0") != version.lstrip("0"):
            raise HTTPException(404, f"No such model or version. This server has version {version} of {name}.")

    routes = APIRouter(prefix="/v1/models", dependencies=[Depends(require_served)])

    @routes.get("/{model_name}")
    @routes.get("/{model_name}/versions/{version}")
    async def status() -> dict[str, Any]:
        state = {"version": version, "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return {"model_version_status": [state]}

    @routes.get("/{model_name}/metadata")
    @routes.get("/{model_name}/versions/{version}/metadata")
    async def metadata() -> dict[str, Any]:
        return {
            "model_spec": {"name": name, "signature_name": "", "version": version},
            "metadata": {"signature_def": {"signature_def": model.signature_defs}},
        }

    @routes.post("/{model_name}:predict")
    @routes.post("/{model_name}/versions/{version}:predict")
    async def predict(request: Request) -> Response:
        return Response(await predictor.answer(request), media_type="application/json")

    return routes


class _Predictor:
    """Runs requests on a few threads, and bounds how many may wait, so that load cannot exhaust memory."""

    def __init__(self, model: ServedModel) -> None:
        self._model = model
        self._pending = 0
        # One search leaves cores idle between its small ops. A few at once fill them; more only add memory.
        self._workers = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "predict")

    async def answer(self, request: Request) -> bytes:
        if self._pending >= MAX_PENDING:
            raise HTTPException(429, f"{MAX_PENDING} requests are already waiting. Try again.", {"Retry-After": "1"})
        self._pending += 1
        try:
            body = await _read_body(request)
            return await asyncio.get_running_loop().run_in_executor(self._workers, self._predict, body)
        finally:
            self._pending -= 1

    def _predict(self, body: bytearray) -> bytes:
        request = read_request(body, self._model.shapes)
        return write_reply(self._model.predict(request.signature, request.columns), request.by_rows)


async def _read_body(request: Request) -> bytearray:
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes. Send fewer or smaller photos.")
    except TimeoutError:
        raise HTTPException(408, f"The body did not arrive within {UPLOAD_SECONDS} seconds.") from None
    except ClientDisconnect:
        raise InputError("The connection closed before the body's end.") from None
    return body


async def _error_reply(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, InputError):
        return JSONResponse({"error": str(error)}, 413 if isinstance(error, TooLargeError) else 400)
    return JSONResponse({"error": "The server failed on this request. Its log has the cause."}, 500)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None
    # asyncio sets this only on sockets that it made. Without it each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
