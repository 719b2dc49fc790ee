"""`/metrics`, `/healthz` and `/readyz`. They run on the roles' own loop, so a blocked process fails its probes."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import disable_created_metrics
from prometheus_client.aiohttp import make_aiohttp_handler

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_sinks.health import Health

log = logging.getLogger(__name__)


@asynccontextmanager
async def serve_probes(settings: Settings, roles: Sequence[Health]) -> AsyncIterator[None]:
    async def alive(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def ready(_: web.Request) -> web.Response:
        states = {health.role: health.problem or "ready" for health in roles}
        return web.json_response(states, status=503 if any(health.problem for health in roles) else 200)

    disable_created_metrics()  # type: ignore[no-untyped-call]
    app = web.Application()
    app.add_routes([web.get("/metrics", make_aiohttp_handler()), web.get("/healthz", alive), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.metrics_host, settings.metrics_port).start()
        except OSError as error:
            raise Halt(f"Cannot serve on LORELOG_METRICS_PORT: {error}") from None
        log.info("metrics and health checks are at http://%s:%d/metrics", *runner.addresses[0][:2])
        yield
    finally:
        await runner.cleanup()
