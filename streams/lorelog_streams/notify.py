"""The notify role: from the outbox to `user_memory_update`, and to webhooks."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from lorelog.sender import Sender
from lorelog_schemas.settings import Settings
from lorelog_sinks.health import Health
from lorelog_sinks.metrics import pipeline as metrics
from lorelog_sinks.postgres import outbox
from lorelog_sinks.postgres.database import Connection, Database, listen
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.locks import Lock, try_lock
from lorelog_sinks.privacy.restore import guarded_database
from lorelog_sinks.webhooks.dispatcher import Dispatcher
from lorelog_sinks.webhooks.feed import WebhookFeed
from lorelog_streams.monitor import monitor

_CHANGES_AT_ONCE = 30_000
_FIRST_PORTION, _PORTION_SECONDS = 1000, 2
_POLL_SECONDS = 1


async def run(settings: Settings, health: Health) -> None:
    async with guarded_database(settings, "notify") as database, Sender(settings) as sender:
        await health.persist(partial(load_installation, database))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(monitor(settings, database))
            tasks.create_task(health.persist(partial(_announce, settings, health, database, sender)))
            tasks.create_task(_deliver_webhooks(settings))


async def _deliver_webhooks(settings: Settings) -> None:
    """With connections and a lock of its own, so that it goes on while Kafka is down."""
    async with guarded_database(settings, "webhooks") as database:
        await Health("webhooks").persist(Dispatcher(settings, database).run)


class _Portions:
    """Sends as much at once as Kafka takes in about two seconds.

    Under a quota or over a slow link, a larger send would time out, or a standby would take this sender for frozen,
    and either way the same changes would be repeated for ever.
    """

    def __init__(self, db: Connection, sender: Sender, topic: str) -> None:
        self._db = db
        self._sender = sender
        self._topic = topic
        self._size = _FIRST_PORTION

    async def send(self, unsent: outbox.Unsent) -> None:
        start = 0
        while start < len(unsent.keys):
            if start:
                await self._db.execute("select")  # a sign of life
            portion, began = slice(start, start + self._size), time.monotonic()
            await self._sender.send(self._topic, keys := unsent.keys[portion], unsent.values[portion])
            start += (count := len(keys))
            if (seconds := time.monotonic() - began) > _PORTION_SECONDS:
                self._size = max(self._size // 2, _FIRST_PORTION // 10)
            elif count == self._size and seconds < _PORTION_SECONDS / 2:
                self._size = min(2 * self._size, 2 * _CHANGES_AT_ONCE)


async def _announce(settings: Settings, health: Health, database: Database, sender: Sender) -> None:
    """Always starts at the oldest row and awaits each send, so even a sender that lost the lock can only repeat."""
    async with database.session() as db:
        while not await try_lock(db, Lock.NOTIFY):
            health.ready()
            await database.evict_frozen()
            await asyncio.sleep(_POLL_SECONDS)
        woken, feed, portions = asyncio.Event(), WebhookFeed(), _Portions(db, sender, settings.changes_topic)
        await feed.follow(db)
        await listen(db, outbox.CHANNEL, lambda _: woken.set())
        while True:
            woken.clear()
            unsent = await outbox.oldest_unsent(db, _CHANGES_AT_ONCE)
            if unsent.ids:
                await feed.enqueue(db, unsent)
                await portions.send(unsent)
                await outbox.mark_sent(db, unsent)
                metrics.NOTIFICATIONS.inc(len(unsent.keys))
            health.ready()
            if not unsent.ids:
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), _POLL_SECONDS)
