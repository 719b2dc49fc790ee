"""`/metrics`, `/healthz` and `/readyz`. They run on the roles' own loop, so a blocked process fails its probes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from lorelog_schemas.errors import Halt, LorelogError
from lorelog_schemas.settings import Settings
from lorelog_sinks.health import Health
from lorelog_sinks.postgres.database import Database

log = logging.getLogger(__name__)
_PULSE_SECONDS, _PATIENCE_SECONDS = 1, 5


@asynccontextmanager
async def serve_probes(settings: Settings, roles: Sequence[Health]) -> AsyncIterator[None]:
    postgres = Health("postgres")
    postgres.ready()  # Each role says "starting" until it has reached it.

    async def alive(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def ready(_: web.Request) -> web.Response:
        states = {health.role: health.problem or postgres.problem or "ready" for health in roles}
        return web.json_response(states, status=200 if set(states.values()) == {"ready"} else 503)

    disable_created_metrics()  # type: ignore[no-untyped-call]
    app = web.Application()
    app.add_routes([web.get("/metrics", make_aiohttp_handler()), web.get("/healthz", alive), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    watching = asyncio.create_task(_watch_postgres(settings, postgres))
    try:
        try:
            await web.TCPSite(runner, settings.metrics_host, settings.metrics_port).start()
        except OSError as error:
            raise Halt(f"Cannot serve on LORELOG_METRICS_PORT: {error}") from None
        log.info("metrics and health checks are at http://%s:%d/metrics", *runner.addresses[0][:2])
        yield
    finally:
        watching.cancel()
        await runner.cleanup()


async def _watch_postgres(settings: Settings, health: Health) -> None:
    """A role's own statements may take minutes, so it cannot tell a frozen server from a busy one."""
    while True:
        try:
            async with Database(settings, "probe").session() as db:
                while True:
                    await db.execute("select", timeout=_PATIENCE_SECONDS)
                    health.ready()
                    await asyncio.sleep(_PULSE_SECONDS)
        except LorelogError as error:
            health.problem = str(error)
        await asyncio.sleep(_PULSE_SECONDS)
