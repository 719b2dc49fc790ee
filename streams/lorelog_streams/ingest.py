"""The ingest role: from batches of Kafka records to committed rows."""

import asyncio
import logging
import tempfile
import time
from functools import partial

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.records import Batch
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.health import Health
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.kafka.topics import table_topic
from lorelog_sinks.metrics import pipeline as metrics
from lorelog_sinks.postgres import checkpoints
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.ingest import Ingest, Prepared
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.privacy.restore import guarded_database
from lorelog_sinks.status import gap
from lorelog_streams.batches import BatchFeed, Delivery, Partition

log = logging.getLogger(__name__)
_STUCK_SECONDS = 150  # with a batch in hand: longer than any statement may take
_STARVED_SECONDS = 45  # without one: longer than any rebalance may take
_PROBE_TICKS = 20
_TOPIC_CHECK_SECONDS = 1
_TICK_SECONDS = 0.25


async def run(settings: Settings, health: Health) -> None:
    topics = list(source_topics(settings))  # First, so that a faulty file stops the start even in an outage.
    async with guarded_database(settings, "ingest") as database, Inspector(settings) as inspector:
        installation = await health.persist(partial(load_installation, database))
        with tempfile.TemporaryDirectory(prefix="lorelog-") as folder:
            feed = BatchFeed(settings, topics, folder)
            ingest = Ingest(settings, database, installation.hasher, feed.recent)
            await Worker(settings, health, database, inspector, feed, ingest).run()


class Worker:
    """Prepares one batch while it stores the one before. In an outage it retries in place, and never skips."""

    def __init__(
        self,
        settings: Settings,
        health: Health,
        database: Database,
        inspector: Inspector,
        feed: BatchFeed,
        ingest: Ingest,
    ) -> None:
        self._settings = settings
        self._health = health
        self._database = database
        self._inspector = inspector
        self._feed = feed
        self._ingest = ingest
        self._queue: asyncio.Queue[tuple[Delivery, Prepared]] = asyncio.Queue()
        self._checkpoints: dict[Partition, int] = {}
        self._sources: dict[str, tuple[int, float]] = {}  # by topic: its number, and when that was confirmed
        self._in_hand = 0  # batches that are being prepared or stored
        self._quiet_ticks = 0  # Counted and not timed, so that a process that was frozen does not think itself stuck.

    async def run(self) -> None:
        for topic in self._ingest.readers:
            await self._health.persist(partial(self._source, topic, 0))
        # Without it, Faust would wait and never say why.
        await self._health.persist(partial(self._inspector.topic_id, table_topic(self._settings)))
        try:
            await self._feed.start(self._prepare)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._store_all())
                tasks.create_task(self._publish_checkpoints())
                tasks.create_task(self._watch())
        finally:
            if self._checkpoints:
                await self._feed.publish(self._checkpoints)
            await self._feed.stop()

    async def _prepare(self, delivery: Delivery) -> None:
        if self._feed.is_current(delivery):
            batch = delivery.batch
            self._in_hand += 1
            prepared = await self._health.persist(partial(self._ingest.prepare, batch.topic, batch.records))
            await self._queue.join()
            self._queue.put_nowait((delivery, prepared))

    async def _store_all(self) -> None:
        while True:
            delivery, prepared = await self._queue.get()
            if self._feed.is_current(delivery):
                await self._health.persist(partial(self._store, delivery.batch, prepared))
            del delivery, prepared
            self._in_hand -= 1
            self._queue.task_done()

    async def _store(self, batch: Batch, prepared: Prepared) -> None:
        self._quiet_ticks = 0
        partition = batch.topic, batch.partition
        expected = batch.start == self._checkpoints.get(partition)
        source = await self._source(batch.topic, _TOPIC_CHECK_SECONDS if expected else 0)
        while (checkpoint := await self._write(source, batch, prepared)) is None:
            first = (await self._inspector.spans(batch.topic))[batch.partition].first
            async with self._database.writer() as db:
                await checkpoints.begin_partition(db, source, batch.partition, first)
        if checkpoint != batch.end:
            await self._resume(batch, checkpoint)
        self._checkpoints[partition] = checkpoint

    async def _write(self, source: int, batch: Batch, prepared: Prepared) -> int | None:
        if batch.start == batch.end:
            async with self._database.writer() as db:
                return await checkpoints.read_checkpoint(db, source, batch.partition)
        with metrics.BATCH_SECONDS.time():
            checkpoint, outcomes = await self._ingest.store(source, batch, prepared)
        for outcome, count in outcomes.items():
            metrics.RECORDS.labels(outcome).inc(count)
        return checkpoint

    async def _resume(self, batch: Batch, checkpoint: int) -> None:
        span = (await self._inspector.spans(batch.topic))[batch.partition]
        if problem := gap(checkpoint, span):
            raise Halt(
                f"Partition {batch.partition} of `{batch.topic}`: {problem}. "
                "To go on with what Kafka holds, run `lorelog offsets accept-gap`."
            )
        log.info("partition %d of %s resumes at offset %d", batch.partition, batch.topic, checkpoint)
        metrics.SEEKS.inc()
        self._ingest.forget()
        await self._feed.seek((batch.topic, batch.partition), checkpoint)

    async def _source(self, topic: str, max_age: float) -> int:
        source, confirmed_at = self._sources.get(topic, (None, 0.0))
        if source is None or time.monotonic() - confirmed_at >= max_age:
            topic_id = await self._inspector.topic_id(topic)
            async with self._database.writer() as db:
                found = await checkpoints.register_source(db, topic, topic_id)
            if source not in (None, found):
                raise Halt(f"The topic `{topic}` was created anew. Start this worker again.")
            source = found
            self._sources[topic] = source, time.monotonic()
        return source

    async def _publish_checkpoints(self) -> None:
        while True:
            if await self._feed.publish(self._checkpoints):
                metrics.CHECKPOINT_TIME.labels(self._settings.kafka_group).set_to_current_time()
            await asyncio.sleep(self._settings.checkpoint_interval)

    async def _watch(self) -> None:
        """Ends a worker that is stuck although its stores answer: one that starts afresh is always safe."""
        while True:
            await self._feed.check()
            if self._health.problem == "starting" and self._feed.joined:
                self._health.ready()
            self._quiet_ticks = 0 if self._feed.joined and not self._feed.assigned else self._quiet_ticks + 1
            # An outage starts the count again, so only time in which both stores answered is held against us.
            if self._quiet_ticks % _PROBE_TICKS == _PROBE_TICKS - 1 and await self._stores_answer():
                limit = _STUCK_SECONDS if self._in_hand else _STARVED_SECONDS
                if self._quiet_ticks * _TICK_SECONDS > limit:
                    raise Halt(f"No batch for {limit} s, although Kafka and PostgreSQL answer.")
            await asyncio.sleep(_TICK_SECONDS)

    async def _stores_answer(self) -> bool:
        try:
            await self._source(self._settings.events_topic, 0)
        except Unavailable:
            self._quiet_ticks = 0
            return False
        return True
