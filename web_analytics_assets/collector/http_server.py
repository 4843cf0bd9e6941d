"""Runs an application on Uvicorn."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from web_analytics_assets.collector import limits
from web_analytics_assets.errors import UserError

SHUTDOWN_TIMEOUT_SECONDS = 5


def create_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


class LimitedHttpProtocol(HttpToolsProtocol):
    """Adds the limits that Uvicorn lacks: on the size of headers, and on a request's duration."""

    _header_bytes = 0
    """The bytes received since the parser last completed headers or a part of a body."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes | memoryview) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > limits.MAX_HEADER_BYTES:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        header_bytes = sum(len(name) + len(value) for name, value in self.headers)
        if len(self.url) + header_bytes > limits.MAX_HEADER_BYTES:  # They ended within one read.
            self.transport.abort()
            raise ValueError("The headers exceed MAX_HEADER_BYTES.")  # It stops the parser.
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._timer = self.loop.call_later(limits.MAX_REQUEST_SECONDS, self.transport.abort)


def create_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http=LimitedHttpProtocol,
        ws="none",
        access_log=False,  # It would contain IP addresses.
        log_level="error",
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
    )
    return uvicorn.Server(config)
