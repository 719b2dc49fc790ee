import asyncio

import typer

from lorelog_cli.erasing import open_eraser
from lorelog_cli.output import AsJson, note, show
from lorelog_cli.running import with_database
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.generations import find_generation
from lorelog_sinks.postgres.installation import Installation, load_installation
from lorelog_sinks.postgres.tenants import all_tenants

app = typer.Typer()


@app.command()
def restore(as_json: AsJson = False) -> None:
    """Run this after PostgreSQL was restored: it applies the journal, makes devices resync and rebuilds the vectors."""
    from lorelog_sinks.privacy import jobs, recovery

    async def work(settings: Settings, database: Database) -> dict[str, int]:
        _, applied = await recovery.catch_up(settings, restored=True)
        note("The journal is applied, and the roles may start.")
        installation = await load_installation(database)
        await recovery.forget_in_new_tenants(database, installation.hasher)
        await _drop_caches(settings, database, installation)
        embedded = await _finish(settings, database, installation)
        async with database.writer() as db:
            pending = len(await jobs.unfinished_jobs(db))
        return {"journal_entries": applied, "embedded": embedded, "pending_erasures": pending}

    show(result := with_database(work, guarded=False), as_json)
    raise typer.Exit(1 if result["pending_erasures"] else 0)


async def _drop_caches(settings: Settings, database: Database, installation: Installation) -> None:
    """A user who came after the backup gets another UID, and an erasure would miss what is cached under the old one."""
    from lorelog_sinks.remnants import drop_cached

    async with database.writer() as db:
        tenants = await all_tenants(db)
    for tenant in tenants:
        if not await drop_cached(settings, installation, tenant.id, None):
            return note("Redis did not answer. What it holds is never served again, and expires within seven days.")
    return None


async def _finish(settings: Settings, database: Database, installation: Installation) -> int:
    """Erasures go before the embedding, so that no vector is made only to be deleted."""
    from lorelog_sinks.indexes import Indexes
    from lorelog_sinks.privacy.stale_vectors import replace_stale_vectors
    from lorelog_streams.indexer import Indexer

    async with Indexes(settings, installation) as indexes:
        while not await replace_stale_vectors(database, indexes):  # noqa: ASYNC110
            await asyncio.sleep(0.5)  # Another process is at it.
        async with open_eraser(settings, database, installation) as eraser:
            await eraser.attempt_unfinished()
        async with database.writer() as db:
            indexed = await find_generation(db)
        return await Indexer(settings, database, indexes).drain() if indexed else 0
