"""After a restore sequence numbers are used again, so a vector store that was not restored too is wrong."""

from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres import generations
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.embedding_queue import end_rebuild, queue_rebuild
from lorelog_sinks.postgres.generations import Generation
from lorelog_sinks.postgres.locks import Lock, try_lock


async def replace_stale_vectors(database: Database, indexes: Indexes) -> bool:
    """Puts an empty index in place, with every memory pending. False if another process is building an index."""
    async with database.writer() as db:
        if not await _are_stale(db):
            return True
    async with database.session() as db:
        if not await try_lock(db, Lock.REINDEX):
            return False
        active = await generations.find_generation(db)
        if active and active.store != "pgvector" and await _are_stale(db):
            await _replace(db, indexes, active)
        await db.execute("update journal_position set stale_vectors = false")
    return True


async def _are_stale(db: Connection) -> bool:
    return bool(await db.fetchval("select stale_vectors from journal_position"))


async def _replace(db: Connection, indexes: Indexes, active: Generation) -> None:
    newest = (await generations.all_generations(db))[-1].number
    for number in await indexes.beside(active):
        if number > newest:  # It was built since the backup, so the database knows nothing of it.
            await indexes.store(active._replace(number=number)).drop()
    async with db.transaction():
        new = await generations.add_generation(db, active.store, active.model, active.fingerprint, active.dimensions)
    await indexes.store(new).create(new.dimensions)
    await queue_rebuild(db)
    async with db.transaction():
        await generations.activate_building(db)
        await end_rebuild(db, activated=True)
    for generation in await generations.all_generations(db):
        if generation.state == "retired":
            await indexes.store(generation).drop()
            await generations.remove_generation(db, generation)
