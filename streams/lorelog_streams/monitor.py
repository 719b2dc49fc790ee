"""Gauges of lag, backlog, storage and the stores. Every replica of the notify role keeps them, outside the workers."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp
from prometheus_client import Gauge

from lorelog_schemas.errors import LorelogError
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.kafka.configs import describe_topics
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.metrics import pipeline as metrics
from lorelog_sinks.postgres.backlog import read_backlog
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.storage import table_sizes
from lorelog_sinks.status import read_topics

_OFTEN, _SELDOM, _PATIENCE = 5, 60, 20  # seconds
Step = Callable[[], Awaitable[object]]


async def monitor(settings: Settings, database: Database) -> None:
    """Each measurement has a task of its own, so that a store that hangs holds up no other."""
    topics = list(source_topics(settings))
    by_partition = metrics.LAG, metrics.LAG_SECONDS, metrics.HEADROOM, metrics.BLOCKED
    backlogs = metrics.BACKLOG, metrics.BACKLOG_SECONDS, metrics.STORED
    async with Inspector(settings) as inspector, asyncio.TaskGroup() as tasks:
        tasks.create_task(_keep(partial(_measure_lag, topics, database, inspector), _OFTEN, *by_partition))
        tasks.create_task(_keep(partial(_measure_backlog, database), _OFTEN, *backlogs))
        tasks.create_task(_keep(partial(_measure_storage, database), _SELDOM, metrics.STORAGE))
        tasks.create_task(_keep(partial(_measure_retention, settings, topics), _SELDOM, metrics.RETENTION))
        tasks.create_task(_watch("kafka", partial(inspector.topic_id, settings.events_topic)))
        tasks.create_task(_watch("postgres", partial(_ask_postgres, database)))
        if settings.vector_store == "weaviate" and settings.weaviate_url:
            tasks.create_task(_watch("weaviate", partial(_ask_weaviate, settings.weaviate_url)))


async def _keep(measure: Step, seconds: float, *gauges: Gauge) -> None:
    """What cannot be measured is withdrawn, because a gauge that stands still would look healthy."""
    while True:
        if not (measured := await _succeeds(measure)):
            for gauge in gauges:
                gauge.clear()
        await asyncio.sleep(seconds if measured else _OFTEN)


async def _watch(dependency: str, ask: Step) -> None:
    while True:
        answered = await _succeeds(ask)
        metrics.UP.labels(dependency).set(answered)
        await asyncio.sleep(_OFTEN)


async def _succeeds(step: Step) -> bool:
    try:
        async with asyncio.timeout(_PATIENCE):
            await step()
    except (LorelogError, TimeoutError, aiohttp.ClientError):
        return False
    return True


async def _measure_lag(topics: list[str], database: Database, inspector: Inspector) -> None:
    for status in await read_topics(database, inspector, topics):
        labels = status.topic, status.partition
        metrics.LAG.labels(*labels).set(status.lag)
        metrics.LAG_SECONDS.labels(*labels).set(status.oldest_seconds)
        metrics.HEADROOM.labels(*labels).set(0 if status.checkpoint is None else status.checkpoint - status.first)
        metrics.BLOCKED.labels(*labels).set(status.problem is not None)


async def _measure_backlog(database: Database) -> None:
    async with database.writer() as db:
        backlog = await read_backlog(db)
    metrics.STORED.labels("events").set(backlog.events)
    metrics.STORED.labels("dead_letters").set(backlog.dead_letters)
    for stage in "notify", "index", "rebuild", "derive":
        metrics.BACKLOG.labels(stage).set(backlog.waiting[stage].size)
        metrics.BACKLOG_SECONDS.labels(stage).set(backlog.waiting[stage].age)


async def _measure_storage(database: Database) -> None:
    async with database.writer() as db:
        sizes = await table_sizes(db)
    metrics.STORAGE.clear()
    for table, size in sizes.items():
        metrics.STORAGE.labels(table).set(size)


async def _measure_retention(settings: Settings, topics: list[str]) -> None:
    for name, topic in (await describe_topics(settings, topics)).items():
        if (milliseconds := topic.config.get("retention.ms")) is not None:
            metrics.RETENTION.labels(name).set(math.inf if int(milliseconds) < 0 else int(milliseconds) / 1000)


async def _ask_postgres(database: Database) -> None:
    async with database.writer() as db:
        await db.execute("select")


async def _ask_weaviate(url: str) -> None:
    """Without its client, which would double the memory of this role."""
    async with aiohttp.request("GET", f"{url.rstrip('/')}/v1/.well-known/ready", raise_for_status=True):
        pass
