"""Serves an export over TensorFlow Serving's REST protocol, with a page for trying it."""

import os
import socket
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import prometheus_client
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from mmnmt_tf.errors import InputError
from mmnmt_tf.images.photos import MAX_PIXELS, MAX_SIDE
from mmnmt_tf.serving import openapi
from mmnmt_tf.serving.batching import Batcher
from mmnmt_tf.serving.intake import MAX_BODY_BYTES, MAX_PENDING, UPLOAD_SECONDS, Intake
from mmnmt_tf.serving.monitoring import Metrics, Monitored
from mmnmt_tf.serving.notes import notes_for
from mmnmt_tf.serving.photo_checks import preview
from mmnmt_tf.serving.protocol import MAX_BATCH, TooLargeError
from mmnmt_tf.serving.served_model import MAX_REPLY_VALUES, MAX_TEXT_BYTES, ServedModel
from mmnmt_tf.serving.versions import Versions
from mmnmt_tf.text.sentences import MAX_CHARACTERS, MAX_PIECES

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; img-src blob: data:; base-uri 'none'; form-action 'none'"
_LIMITS = {
    "body_bytes": MAX_BODY_BYTES,
    "batch": MAX_BATCH,
    "text_bytes": MAX_TEXT_BYTES,
    "characters": MAX_CHARACTERS,
    "pieces": MAX_PIECES,
    "pixels": MAX_PIXELS,
    "side_pixels": MAX_SIDE,
    "converted_pixels": MAX_PIXELS,
    "reply_values": MAX_REPLY_VALUES,
    "pending_requests": MAX_PENDING,
    "upload_seconds": UPLOAD_SECONDS,
}


def serve(find_export: Callable[[], Path], host: str, port: int, name: str) -> None:
    """Run until Ctrl-C or SIGTERM, which let the requests in hand finish. Port 0 takes any free port."""
    # Before the model is exported or loaded, so that a busy port is reported at once.
    with _listen(host, port) as listener:
        server = uvicorn.Server(uvicorn.Config(create_app(find_export(), name), log_level="warning"))
        address = f"[{host}]" if ":" in host else host
        print(f"Serving {name} at http://{address}:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def create_app(export_dir: Path, name: str = "mmnmt") -> FastAPI:
    if not name or {"/", ":"} & set(name):
        raise InputError(f"The model's name is part of its URL, so it cannot be empty or hold / or : ({name!r}).")
    versions, intake = Versions(export_dir), Intake()
    metrics = Metrics(pending=lambda: intake.pending, version=lambda: versions.current.version)
    # One search leaves cores idle between its small ops. A few at once fill them; more only add memory.
    workers = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "predict")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with versions.watching():
            yield

    app = FastAPI(
        title="mmnmt",
        version=version("mmnmt"),
        docs_url=None,  # FastAPI's own pages load scripts from elsewhere
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys([HTTPException, InputError, 500], _error_reply),
    )
    app.add_middleware(Monitored, metrics=metrics)
    _add_model_routes(app, name, versions, intake, Batcher(workers))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.post("/page/preview", include_in_schema=False)
    async def page_preview(request: Request) -> Response:
        return Response(
            await intake.answer(request, lambda body: workers.submit(preview, body)), media_type="image/jpeg"
        )

    @app.post("/page/review", include_in_schema=False)
    async def page_review(request: Request) -> Response:
        notes = await intake.answer(request, lambda body: workers.submit(notes_for, versions.current, body))
        return Response(notes, media_type="application/json")

    @app.get("/health")
    @app.head("/health", include_in_schema=False)
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/info")
    async def info() -> dict[str, Any]:
        model = versions.current
        limits = {"tokens": model.settings["max_tokens"], **_LIMITS}
        return {"name": name, "version": str(model.version), **model.settings, "limits": limits}

    @app.get("/metrics", name="metrics", response_class=Response)
    async def prometheus() -> Response:
        text = prometheus_client.generate_latest(metrics.registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _add_model_routes(app: FastAPI, name: str, versions: Versions, intake: Intake, batcher: Batcher) -> None:
    def asked_for(request: Request) -> ServedModel:
        model, asked = versions.current, request.path_params
        number = str(model.version)
        if asked["model_name"] != name or asked.get("version", number).lstrip("0") != number.lstrip("0"):
            raise HTTPException(404, f"No such model or version. This server has version {number} of {name}.")
        return model

    async def status(request: Request) -> dict[str, Any]:
        state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return {"model_version_status": [{"version": str(asked_for(request).version), **state}]}

    async def metadata(request: Request) -> dict[str, Any]:
        model = asked_for(request)
        return {
            "model_spec": {"name": name, "signature_name": "", "version": str(model.version)},
            "metadata": {"signature_def": {"signature_def": model.signature_defs}},
        }

    async def predict(request: Request) -> Response:
        reply = await intake.answer(request, partial(batcher.submit, asked_for(request)))
        return Response(reply, media_type="application/json")

    for path in ("/v1/models/{model_name}", "/v1/models/{model_name}/versions/{version}"):
        described = {"parameters": openapi.path_parameters(path)}
        app.get(path, openapi_extra=described)(status)
        app.get(f"{path}/metadata", openapi_extra=described)(metadata)
        app.post(f"{path}:predict", openapi_extra=described | openapi.PREDICT, response_class=Response)(predict)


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
