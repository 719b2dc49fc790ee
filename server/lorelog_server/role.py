"""The api role. Replicas share nothing but the stores."""

import asyncio
import logging
from contextlib import AsyncExitStack

from lorelog_schemas.errors import LorelogError
from lorelog_schemas.settings import Settings
from lorelog_server.app import create_app
from lorelog_server.background import in_background
from lorelog_server.features import running_features
from lorelog_server.http.measuring import measured
from lorelog_server.http.serving import listen, serve
from lorelog_server.services import Services, open_services
from lorelog_sinks.health import Health
from lorelog_sinks.metrics.pipeline import UP

log = logging.getLogger(__name__)
_CHECK_SECONDS = 1


async def run(settings: Settings, health: Health) -> None:
    async with AsyncExitStack() as stack:
        services = await health.persist(lambda: stack.enter_async_context(open_services(settings)))
        await stack.enter_async_context(running_features(services))
        listener = stack.enter_context(listen(settings))
        host, port = listener.getsockname()[:2]
        log.info("the API is at http://%s:%d", f"[{host}]" if ":" in host else host, port)
        await stack.enter_async_context(in_background(_watch_stores(services, health)))
        await serve(measured(create_app(services, health)), listener, services.stopping)


async def _watch_stores(services: Services, health: Health) -> None:
    """Kafka is left out, because reads go on without it."""
    while True:
        try:
            await _check_policy(services)
            async with services.database.writer() as db:
                await db.execute("select", timeout=5)
            health.ready()
        except LorelogError as error:
            health.problem = str(error)
        await asyncio.sleep(_CHECK_SECONDS)


async def _check_policy(services: Services) -> None:
    answered = False
    try:
        await services.policy.check()
        answered = True
    finally:
        UP.labels("opa").set(answered)
