"""The index role: embeds each tenant's memories when the oldest has waited five minutes, or a batch is full."""

import asyncio
from datetime import timedelta
from functools import partial

from lorelog_schemas.settings import Settings
from lorelog_sinks.health import Health
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.embedding_queue import database_time
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.privacy.restore import guarded_database
from lorelog_streams.indexer import Indexer

_POLL_SECONDS = 1
_LONGEST_PAUSE = 15  # Each attempt embeds a chunk before it finds the store down.


async def run(settings: Settings, health: Health) -> None:
    async with guarded_database(settings, "index") as database:
        async with Indexes(settings, await health.persist(partial(load_installation, database))) as indexes:
            await health.persist(partial(_check_model, database, indexes))
            health.ready()
            step = partial(_index_due, settings, database, Indexer(settings, database, indexes))
            while True:
                if not await health.persist(step, _LONGEST_PAUSE):
                    await asyncio.sleep(min(_POLL_SECONDS, settings.index_interval))


async def _check_model(database: Database, indexes: Indexes) -> None:
    """Refuses to start with another model than the index's. Once it runs, the role follows a `reindex`."""
    async with database.writer() as db:
        generation = await require_generation(db)
    indexes.require_match(generation)
    await indexes.encoder(generation)


async def _index_due(settings: Settings, database: Database, indexer: Indexer) -> int | None:
    async with database.writer() as db:
        queued_by = await database_time(db) - timedelta(seconds=settings.index_interval)
    return await indexer.round("active", queued_by, settings.index_batch_size)
