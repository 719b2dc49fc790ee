"""The api role. Replicas share nothing but the stores."""

import asyncio
import logging
import socket
from contextlib import AbstractContextManager, AsyncExitStack, nullcontext
from typing import Any

import uvicorn

from lorelog_schemas.errors import Halt, LorelogError
from lorelog_schemas.settings import Settings
from lorelog_server.app import create_app
from lorelog_server.background import in_background
from lorelog_server.features import running_features
from lorelog_server.http.measuring import measured
from lorelog_server.services import Services, open_services
from lorelog_sinks.health import Health

log = logging.getLogger(__name__)
_CHECK_SECONDS = 1
_GRACE_SECONDS = 8
_IDLE_SECONDS = 75  # longer than load balancers keep a connection, so that they never reuse one that we are closing


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()  # `lorelog run` has them, and cancels us.


async def run(settings: Settings, health: Health) -> None:
    async with AsyncExitStack() as stack:
        services = await health.persist(lambda: stack.enter_async_context(open_services(settings)))
        await stack.enter_async_context(running_features(services))
        listener = stack.enter_context(_listen(settings))
        host, port = listener.getsockname()[:2]
        log.info("the API is at http://%s:%d", f"[{host}]" if ":" in host else host, port)
        await stack.enter_async_context(in_background(_watch_stores(services, health)))
        await _serve(measured(create_app(services, health)), listener, services)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.api_host else socket.AF_INET
    try:
        return socket.create_server((settings.api_host, settings.api_port), family=family, backlog=2048)
    except OSError as error:
        raise Halt(f"Cannot serve on LORELOG_API_HOST and LORELOG_API_PORT: {error}") from None


async def _serve(app: Any, listener: socket.socket, services: Services) -> None:
    config = uvicorn.Config(
        app,
        http="httptools",
        ws="none",
        lifespan="off",
        interface="asgi3",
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
        services.stopping.set()
        await asyncio.wait([serving])


async def _watch_stores(services: Services, health: Health) -> None:
    """Kafka is left out, because reads go on without it."""
    while True:
        try:
            await services.policy.check()
            async with services.database.writer() as db:
                await db.execute("select", timeout=5)
            health.ready()
        except LorelogError as error:
            health.problem = str(error)
        await asyncio.sleep(_CHECK_SECONDS)
