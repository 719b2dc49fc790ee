"""Building a new vector index from PostgreSQL, while the old one goes on serving."""

import logging
from collections.abc import Callable

from lorelog_schemas.errors import Halt, LorelogError
from lorelog_schemas.settings import Settings
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres import generations
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.embedding_queue import end_rebuild, queue_rebuild
from lorelog_sinks.postgres.generations import Generation
from lorelog_sinks.postgres.locks import Lock, try_lock
from lorelog_streams.indexer import Indexer

log = logging.getLogger(__name__)


async def reindex(
    settings: Settings, database: Database, indexes: Indexes, progress: Callable[[int], None] = lambda _: None
) -> tuple[Generation, int]:
    """Uses the configured model and store. Returns the new index, and how many memories it was given.

    If it is interrupted, the old index stays in use and the next run clears up.
    """
    encoder = await indexes.configured_encoder()
    async with database.session() as db:
        if not await try_lock(db, Lock.REINDEX):
            raise Halt("Another `lorelog reindex` is running.")
        async with db.transaction():
            new = await generations.add_generation(
                db, settings.vector_store, encoder.model, encoder.fingerprint, encoder.dimensions
            )
        try:
            await indexes.store(new).create(new.dimensions)
            # Whatever is committed after this listing reaches the new index by way of the old one's queue.
            await queue_rebuild(db)
            embedded = await Indexer(settings, database, indexes, progress).drain("building")
            async with db.transaction():
                await generations.activate_building(db)
                await end_rebuild(db, activated=True)
        finally:
            await _clear_up(db, indexes)
    return new._replace(state="active"), embedded


async def _clear_up(db: Connection, indexes: Indexes) -> None:
    async with db.transaction():
        await generations.retire_building(db)
        await end_rebuild(db, activated=False)
    for generation in await generations.all_generations(db):
        if generation.state == "retired":
            try:
                await indexes.store(generation).drop()
            except LorelogError as error:
                log.warning(
                    "index %d stays in %s until the next reindex: %s", generation.number, generation.store, error
                )
            else:
                await generations.remove_generation(db, generation)
