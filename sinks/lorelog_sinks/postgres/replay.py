"""The two ways out of the dead letters."""

import logging
from collections import Counter

from lorelog_schemas.hashing import Hasher
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.dead_letters import Selection, discard, groups
from lorelog_sinks.postgres.ingest import Ingest
from lorelog_sinks.postgres.statements import load_statements

log = logging.getLogger(__name__)
SQL = load_statements(__file__)


async def replay_letters(
    settings: Settings, database: Database, hasher: Hasher, selection: Selection
) -> dict[str, int]:
    """Runs them through the ingest transaction again, with today's field maps. Returns how many had each outcome."""
    outcomes = Counter(stored=0, duplicate=0, dead_letter=0, erased=0)
    async for group in groups(database, selection):
        async with database.writer() as db:
            topic = await db.fetchval(SQL["topic"], group.source)
        ingest = Ingest(settings, database, hasher)
        if topic in ingest.readers:
            outcomes.update(await ingest.replay(topic, *group))
        else:  # Without its map a letter would lose its owner, or escape the tenant that the map fixed.
            log.warning("`%s` is not in LORELOG_SOURCES_FILE, so its dead letters stay as they are", topic)
            outcomes["dead_letter"] += len(group.ids)
    return dict(outcomes)


async def discard_letters(database: Database, selection: Selection) -> int:
    discarded = 0
    async for group in groups(database, selection):
        async with database.writer() as db:
            discarded += await discard(db, group.ids)
    return discarded
