"""Keeps a courier for each webhook, in the one process that holds the lock."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.metrics.devices import WEBHOOKS_ABANDONED
from lorelog_sinks.postgres import deliveries
from lorelog_sinks.postgres.database import Connection, Database, listen
from lorelog_sinks.postgres.locks import Lock, try_lock
from lorelog_sinks.postgres.webhooks import all_webhooks
from lorelog_sinks.webhooks.courier import Courier
from lorelog_sinks.webhooks.guard import Guard
from lorelog_sinks.webhooks.settings import WebhookSettings

_POLL_SECONDS = 1
_PAUSE_SECONDS = 0.05
_TIDY_SECONDS = 600


class Dispatcher:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._options = settings.section(WebhookSettings)
        self._guard = Guard(self._options.webhook_allowed_networks)

    async def run(self) -> None:
        """Ends only with an error. After `Unavailable`, call it again."""
        try:
            # The session is inside the group, or it would get the driver's errors wrapped, and not know them.
            async with asyncio.TaskGroup() as tasks, self._database.session() as db:
                await db.execute("set idle_session_timeout = '30s'")  # A frozen process must lose the lock.
                while not await try_lock(db, Lock.WEBHOOKS):  # noqa: ASYNC110 (another process has it)
                    await asyncio.sleep(_POLL_SECONDS)
                tasks.create_task(self._tidy())
                await self._dispatch(db, tasks)
        except* Unavailable as errors:
            raise errors.exceptions[0] from None

    async def _dispatch(self, db: Connection, tasks: asyncio.TaskGroup) -> None:
        couriers: dict[UUID, tuple[Courier, asyncio.Task[None]]] = {}
        woken = asyncio.Event()
        await listen(db, deliveries.CHANNEL, lambda _: woken.set())
        while True:
            woken.clear()
            found = await all_webhooks(db)
            for deleted in couriers.keys() - {endpoint.id for endpoint, _ in found}:
                couriers.pop(deleted)[1].cancel()
            for endpoint in (endpoint for endpoint, busy in found if busy):
                if endpoint.id not in couriers:
                    courier = Courier(self._database, self._options, self._guard, endpoint)
                    couriers[endpoint.id] = courier, tasks.create_task(courier.run())
                couriers[endpoint.id][0].woken.set()
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), _POLL_SECONDS)

    async def _tidy(self) -> None:
        """Bounds the queue of an endpoint that stays dead, and the log."""
        pending, log = map(timedelta, (self._options.webhook_pending_days, self._options.webhook_log_days))
        while True:
            async with self._database.writer() as db:
                for endpoint, _ in await all_webhooks(db):
                    WEBHOOKS_ABANDONED.inc(await deliveries.expire_pending(db, endpoint.id, pending))
                    await deliveries.prune_log(db, endpoint.id, log)
            await asyncio.sleep(_TIDY_SECONDS)
