"""A log line and Prometheus metrics for each request. Neither holds anything that a client wrote."""

import logging
import time
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)

_METHODS = ("GET", "HEAD", "POST")
_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, pending: Callable[[], int], version: Callable[[], int]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("mmnmt_requests", "Requests answered", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "mmnmt_request_seconds", "Time to answer", ["route"], registry=registry, buckets=_BUCKETS
        )
        Gauge("mmnmt_pending_requests", "Requests running or waiting", registry=registry).set_function(pending)
        Gauge("mmnmt_model_version", "The version being served", registry=registry).set_function(version)


class Monitored:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        began, status, received, sent = time.perf_counter(), 500, 0, 0

        async def counted_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            return message

        async def counted_send(message: Message) -> None:
            nonlocal status, sent
            status = message.get("status", status)
            sent += len(message.get("body", b""))
            await send(message)

        try:
            await self.app(scope, counted_receive, counted_send)
        finally:
            seconds = time.perf_counter() - began
            route = getattr(scope.get("route"), "name", None) or "other"  # a path is the client's text
            method = scope["method"] if scope["method"] in _METHODS else "other"
            self.metrics.requests.labels(route, status).inc()
            self.metrics.seconds.labels(route).observe(seconds)
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            log.info(f"{now} {method} {route} status={status} ms={1000 * seconds:.0f} in={received} out={sent}")
