"""The derive role: folds preferences and facts, mines habits and, if an endpoint is set, extracts from messages."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from functools import partial

from lorelog_schemas.knowledge.settings import ExtractionSettings, KnowledgeSettings
from lorelog_schemas.settings import Settings
from lorelog_sinks.health import Health
from lorelog_sinks.knowledge.endpoint import Endpoint
from lorelog_sinks.knowledge.extractions import count_extractions, queue_messages
from lorelog_sinks.knowledge.folding import fold_batch, tenants_with_work
from lorelog_sinks.knowledge.mining import mine_batch
from lorelog_sinks.metrics import knowledge as metrics
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.people import Stale
from lorelog_sinks.privacy.restore import guarded_database
from lorelog_streams.derive.extractor import Extractor
from lorelog_streams.derive.pace import Pace, PaceSettings
from lorelog_streams.derive.sweep import sweep

Job = Callable[[], Awaitable[None]]
_POLL_SECONDS = 0.25
_FULL = 500  # After a smaller round it pays to let events gather.
_MEASURE_SECONDS = 5


async def run(settings: Settings, health: Health) -> None:
    pacing, extraction = settings.section(PaceSettings), settings.section(ExtractionSettings)
    async with guarded_database(settings, "derive") as database, AsyncExitStack() as stack:
        pace = Pace(database, pacing)
        jobs: list[Job] = [
            partial(_fold, database, pace, settings.section(KnowledgeSettings)),
            partial(sweep, database, pace, partial(mine_batch, database, pause=pacing.habit_interval)),
        ]
        if extraction.extraction_url:
            endpoint = await stack.enter_async_context(aclosing(Endpoint(extraction)))
            jobs += [partial(sweep, database, pace, partial(queue_messages, database)), partial(_measure, database)]
            jobs += [Extractor(database, endpoint, extraction).step] * extraction.extraction_concurrency
        await health.persist(partial(load_installation, database))
        health.ready()
        async with asyncio.TaskGroup() as tasks:
            for job in jobs:
                tasks.create_task(_repeat(job, health))


async def _repeat(job: Job, health: Health) -> None:
    while True:
        await health.persist(job)
        health.ready()  # A job that met an outage may take minutes to finish its pass.


async def _fold(database: Database, pace: Pace, rules: KnowledgeSettings) -> None:
    """One batch for each tenant, so that none waits for another's backlog."""
    await pace.give_way()
    folded = 0
    for tenant in await tenants_with_work(database):
        with suppress(Stale):
            folded += await fold_batch(database, tenant, rules)
    metrics.DERIVED.inc(folded)
    if folded < _FULL:
        await asyncio.sleep(_POLL_SECONDS)


async def _measure(database: Database) -> None:
    async with database.writer() as db:
        counts = await count_extractions(db)
    for state, count in counts._asdict().items():
        metrics.MESSAGES.labels(state).set(count)
    await asyncio.sleep(_MEASURE_SECONDS)
