"""The state of the pipeline, measured from outside its workers so that it stays true when they are dead."""

import time
from collections.abc import Iterable

import msgspec

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.kafka.inspector import Inspector, Span
from lorelog_sinks.knowledge.extractions import count_extractions
from lorelog_sinks.postgres.backlog import read_backlog
from lorelog_sinks.postgres.checkpoints import find_source, topic_checkpoints
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.tenants import require_tenant


class PartitionStatus(msgspec.Struct):
    topic: str
    partition: int
    first: int
    checkpoint: int | None  # None until a worker reaches the partition
    end: int
    lag: int
    oldest_seconds: float  # the age of the oldest waiting record
    problem: str | None = None  # why ingest cannot go on without `offsets accept-gap`


class Status(msgspec.Struct):
    """Whatever could not be read is None, with the reason in `problems`."""

    lag: int | None = None
    oldest_waiting_seconds: float | None = None
    events: int | None = None
    dead_letters: int | None = None
    pending_notifications: int | None = None
    pending_embeddings: int | None = None
    pending_derivations: int | None = None
    pending_extractions: int | None = None
    failed_extractions: int | None = None
    problems: list[str] = []


async def read_topics(database: Database, inspector: Inspector, topics: Iterable[str]) -> list[PartitionStatus]:
    return [status for topic in topics for status in await read_partitions(database, inspector, topic)]


async def read_partitions(database: Database, inspector: Inspector, topic: str) -> list[PartitionStatus]:
    async with database.writer() as db:
        source, checkpoints = await find_source(db, topic), await topic_checkpoints(db, topic)
    spans = await inspector.spans(topic)
    recreated = source is not None and source.topic_id != await inspector.topic_id(topic)
    resume = {} if recreated else checkpoints
    unread = {number: Span(max(resume.get(number, 0), span.first), span.end) for number, span in spans.items()}
    waiting = await inspector.waiting(topic, unread)
    statuses = []
    for number, span in spans.items():
        (lag, since), checkpoint = waiting[number], checkpoints.get(number)
        age = max(time.time() - since / 1000, 0) if since else 0  # A producer may leave the time out.
        problem = "the topic was created anew" if recreated else gap(checkpoint, span)
        statuses.append(PartitionStatus(topic, number, span.first, checkpoint, span.end, lag, round(age, 3), problem))
    return statuses


def gap(checkpoint: int | None, span: Span) -> str | None:
    if checkpoint is not None and checkpoint < span.first:
        return f"offsets {checkpoint} to {span.first - 1} were deleted before they were read"
    if checkpoint is not None and checkpoint > span.end:
        return f"the log ends at offset {span.end}, before the checkpoint {checkpoint}"
    return None


async def read_status(settings: Settings, database: Database, inspector: Inspector, tenant_id: str | None) -> Status:
    """Lag and notifications are shared by all tenants. In an outage it returns what it still can."""
    status = Status()
    try:
        # Upstream first: work that moves on meanwhile is then counted twice, and never missed.
        partitions = await read_topics(database, inspector, source_topics(settings))
        status.lag = sum(partition.lag for partition in partitions)
        status.oldest_waiting_seconds = max(partition.oldest_seconds for partition in partitions)
        status.problems += [f"Partition {p.partition} of `{p.topic}`: {p.problem}." for p in partitions if p.problem]
    except Unavailable as error:
        status.problems.append(str(error))
    try:
        async with database.writer() as db:
            tenant = None if tenant_id is None else (await require_tenant(db, tenant_id)).id
            status.events, status.dead_letters, waiting = await read_backlog(db, tenant, tenant_id)
            status.pending_extractions, status.failed_extractions = await count_extractions(db, tenant)
        status.pending_notifications = waiting["notify"].size
        status.pending_embeddings = waiting["index"].size
        status.pending_derivations = waiting["derive"].size
    except Unavailable as error:
        status.problems = list(dict.fromkeys([*status.problems, str(error)]))
    return status
