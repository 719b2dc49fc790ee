"""The index role: embeds each tenant's memories when the oldest has waited five minutes, or a batch is full."""

import asyncio
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

from lorelog_schemas.settings import Settings
from lorelog_sinks.health import Health
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.embedding_queue import Due, database_time, due_tenants
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.privacy.restore import guarded_database
from lorelog_streams.indexer import Indexer

_POLL_SECONDS = 1
_REST, _LONGEST_REST = 10, 5  # times as long as a look took, for it counts up to a batch of each tenant; seconds
_LONGEST_PAUSE = 15  # Each attempt embeds a chunk before it finds the store down.


async def run(settings: Settings, health: Health) -> None:
    async with guarded_database(settings, "index") as database:
        async with Indexes(settings, await health.persist(partial(load_installation, database))) as indexes:
            await health.persist(partial(_check_model, database, indexes))
            health.ready()
            await Schedule(settings, database, Indexer(settings, database, indexes), health).follow()


async def _check_model(database: Database, indexes: Indexes) -> None:
    """Refuses to start with another model than the index's. Once it runs, the role follows a `reindex`."""
    async with database.writer() as db:
        generation = await require_generation(db)
    indexes.require_match(generation)
    await indexes.encoder(generation)


class Schedule:
    """Lines up each tenant as soon as it is due. There are no rounds, so a slow or failing turn holds up no other."""

    def __init__(self, settings: Settings, database: Database, indexer: Indexer, health: Health) -> None:
        self._settings, self._database, self._indexer, self._health = settings, database, indexer, health
        self._lined_up: set[int] = set()
        self._more = asyncio.Event()

    async def follow(self) -> None:
        poll = min(_POLL_SECONDS, self._settings.index_interval)
        async with asyncio.TaskGroup() as turns:
            while True:
                self._more.clear()
                began = time.monotonic()
                for due in await self._health.persist(self._newly_due):
                    self._lined_up.add(due.tenant)
                    turns.create_task(self._attend(due))
                rest = min(_REST * (time.monotonic() - began), _LONGEST_REST)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._more.wait(), max(poll, rest))

    async def _newly_due(self) -> list[Due]:
        interval, batch = timedelta(seconds=self._settings.index_interval), self._settings.index_batch_size
        async with self._database.writer() as db:
            queued_by = await database_time(db) - interval
            return await due_tenants(db, "active", queued_by, batch, or_full=True, but=self._lined_up)

    async def _attend(self, due: Due) -> None:
        embedded = await self._health.persist(partial(self._indexer.turn, "active", due), _LONGEST_PAUSE)
        self._lined_up.remove(due.tenant)
        if embedded and due.size == self._settings.index_batch_size:
            self._more.set()  # A backlog lines up again without waiting for the next look.
