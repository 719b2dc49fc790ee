"""Gauges of lag and backlog. Every replica of the notify role keeps them, outside the workers that they watch."""

import asyncio

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.metrics import pipeline as metrics
from lorelog_sinks.postgres.backlog import read_backlog
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.status import read_topics

_SECONDS = 5


async def monitor(settings: Settings, database: Database) -> None:
    """What cannot be measured is withdrawn, because a gauge that stands still would look healthy."""
    topics = list(source_topics(settings))
    async with Inspector(settings) as inspector:
        while True:
            await _measure_lag(topics, database, inspector)
            await _measure_backlog(database)
            await asyncio.sleep(_SECONDS)


async def _measure_lag(topics: list[str], database: Database, inspector: Inspector) -> None:
    try:
        for status in await read_topics(database, inspector, topics):
            metrics.LAG.labels(status.topic, status.partition).set(status.lag)
            metrics.LAG_SECONDS.labels(status.topic, status.partition).set(status.oldest_seconds)
    except Unavailable:
        metrics.LAG.clear()
        metrics.LAG_SECONDS.clear()


async def _measure_backlog(database: Database) -> None:
    try:
        async with database.writer() as db:
            backlog = await read_backlog(db)
    except Unavailable:
        for gauge in metrics.BACKLOG, metrics.BACKLOG_SECONDS, metrics.STORED:
            gauge.clear()
        return
    metrics.STORED.labels("events").set(backlog.events)
    metrics.STORED.labels("dead_letters").set(backlog.dead_letters)
    for stage in "notify", "index", "rebuild", "derive":
        metrics.BACKLOG.labels(stage).set(backlog.waiting[stage].size)
        metrics.BACKLOG_SECONDS.labels(stage).set(backlog.waiting[stage].age)
