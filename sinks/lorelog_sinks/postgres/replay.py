"""The two ways out of the dead letters."""

from collections import Counter

from lorelog_schemas.hashing import Hasher
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.dead_letters import Selection, discard, groups
from lorelog_sinks.postgres.ingest import Ingest


async def replay_letters(
    settings: Settings, database: Database, hasher: Hasher, selection: Selection
) -> dict[str, int]:
    """Runs them through the ingest transaction again. Returns how many had each outcome."""
    outcomes = Counter(stored=0, duplicate=0, dead_letter=0, erased=0)
    async for group in groups(database, selection):
        outcomes.update(await Ingest(settings, database, hasher).replay(*group))
    return dict(outcomes)


async def discard_letters(database: Database, selection: Selection) -> int:
    discarded = 0
    async for group in groups(database, selection):
        async with database.writer() as db:
            discarded += await discard(db, group.ids)
    return discarded
