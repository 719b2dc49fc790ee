"""Bringing the index up to date now, without waiting for the index role."""

import asyncio
import time
from typing import NamedTuple

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.kafka.inspector import Inspector, Span
from lorelog_sinks.postgres.checkpoints import topic_checkpoints
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import load_installation
from lorelog_streams.indexer import Indexer

_PATIENCE_SECONDS = 15  # longer than it takes for a dead worker's partitions to move


class Flushed(NamedTuple):
    embedded: int
    notice: str | None


async def flush(settings: Settings, database: Database) -> Flushed:
    async with Indexes(settings, await load_installation(database)) as indexes:
        async with database.writer() as db:
            indexes.require_match(await require_generation(db))
        notice = None
        try:
            await wait_for_ingest(settings, database)
        except Unavailable as error:
            notice = f"Embedding only what is stored already. {error}"
        return Flushed(await Indexer(settings, database, indexes).drain(), notice)


async def wait_for_ingest(settings: Settings, database: Database) -> None:
    """Returns once all that is in Kafka now has been stored. Waits for as long as ingest makes progress."""
    async with Inspector(settings) as inspector:
        spans = {topic: await inspector.spans(topic) for topic in source_topics(settings)}
    before, moved_at = None, time.monotonic()
    while True:
        async with database.writer() as db:
            behind = sum([_unread(spans[topic], await topic_checkpoints(db, topic)) for topic in spans])
        if not behind:
            return
        if behind != before:
            before, moved_at = behind, time.monotonic()
        elif time.monotonic() - moved_at > _PATIENCE_SECONDS:
            raise Unavailable(f"{behind:,} records wait in Kafka, and no ingest worker is reading them.")
        await asyncio.sleep(0.05)


def _unread(spans: dict[int, Span], reached: dict[int, int]) -> int:
    return sum(max(span.end - reached.get(number, span.first), 0) for number, span in spans.items())
