"""The socket, and uvicorn on it."""

import asyncio
import socket
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import httptools
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from lorelog_schemas.api.wire import Problem, encode
from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_server.http.problems import MEDIA_TYPE

MAX_HEAD = 64 * 1024
_BACKLOG = 4096
_GRACE_SECONDS = 8
_IDLE_SECONDS = 75  # longer than load balancers keep a connection, so that they never reuse one that we are closing
# A peer that stops reading must hold neither megabytes of the kernel's memory, nor its connection for ever.
_TCP_OPTIONS = {"TCP_NOTSENT_LOWAT": 128 * 1024, "TCP_USER_TIMEOUT": 60_000}


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # `lorelog run` has them, and cancels us.


class _Protocol(HttpToolsProtocol):
    """uvicorn would wait for headers for ever and take any amount, from a client that has shown no credential yet."""

    _head: int | None = 0  # bytes so far; None while the body arrives
    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_head(True)

    def connection_lost(self, exc: Exception | None) -> None:
        self._await_head(False)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        while self._head is not None and data and not self.transport.is_closing():
            if not (room := MAX_HEAD - self._head):
                detail = f"The URL and headers may have at most {MAX_HEAD:,} bytes."
                self._refuse(431, "Request Header Fields Too Large", detail)
                return
            piece, data = data[:room], data[room:]
            self._head += len(piece)
            self._parse(piece)
        if data and not self.transport.is_closing():
            self._parse(data)

    def _parse(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserError:
                self.send_400_response("")
                return
            except httptools.HttpParserUpgrade as upgrade:
                if self.parser.get_method() == b"CONNECT":
                    self.send_400_response("")
                    return
                data = self._head_without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's own has

    def _head_without_upgrade(self) -> bytes:
        """Java's client offers `Upgrade: h2c` with each plain request, and the parser would then skip the body."""
        first = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        kept = (b"%b: %b" % header for header in self.headers if header[0].strip() != b"upgrade")
        return b"\r\n".join([first, *kept, b"", b""])

    def on_message_begin(self) -> None:
        self._await_head(True)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return  # `_parse` reads it again.
        self._head = None
        self._await_head(False)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        self._head = 0
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "Bad Request", "The request is not valid HTTP. A URL must be percent-encoded UTF-8.")

    def _await_head(self, awaited: bool) -> None:
        if self._patience is not None:
            self._patience.cancel()
        self._patience = self.loop.call_later(_IDLE_SECONDS, self.transport.close) if awaited else None

    def _refuse(self, status: int, title: str, detail: str) -> None:
        body = encode(Problem("about:blank", title, status, detail))
        head = f"HTTP/1.1 {status} {title}\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(f"{head}connection: close\r\n\r\n".encode() + body)
        self.transport.close()


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.api_host else socket.AF_INET
    try:
        listener = socket.create_server((settings.api_host, settings.api_port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise Halt(f"Cannot serve on LORELOG_API_HOST and LORELOG_API_PORT: {error}") from None
    for name, value in _TCP_OPTIONS.items():
        if hasattr(socket, name):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return listener


async def serve(app: Any, listener: socket.socket, stopping: asyncio.Event) -> None:
    """Until cancelled. Then it sets `stopping`, and gives the requests in progress some seconds to finish."""
    config = uvicorn.Config(
        app,
        http=_Protocol,
        ws="none",
        lifespan="off",
        interface="asgi3",
        backlog=_BACKLOG,
        log_config=None,
        access_log=False,  # A query holds user ids.
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        stopping.set()
        await asyncio.wait([serving])
