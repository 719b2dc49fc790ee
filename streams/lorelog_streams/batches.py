"""A Faust app that delivers whole batches. All use of Faust's internals is here, for the pinned version.

Faust's own acks and commits lose records, and its path for single messages is slow. So it supplies group membership,
rebalancing and delivery, and the caller owns progress.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import aiokafka
import faust
from aiokafka.consumer.fetcher import FetchError
from aiokafka.errors import CorruptRecordException, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from lorelog_schemas.errors import Halt
from lorelog_schemas.records import Batch
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.topics import table_topic
from lorelog_sinks.kafka.unpacking import tolerate_header_names

log = logging.getLogger(__name__)
_FAUST_LOG = logging.getLogger("faust.batches")  # Or our subclasses would log its chatter under our name and level.
T = TypeVar("T")
Partition = tuple[str, int]

# What is in memory is a few batches of this size and one fetch of each partition, whatever the backlog.
BATCH_RECORDS, BATCH_BYTES = 24_000, 8 << 20
_FETCH_BYTES, _ALL_FETCHES_BYTES = 2 << 20, 48 << 20  # Kafka sends a larger batch of a producer all the same.
RECENT_IDS, RECENT_SECONDS = 200_000, 3600
_QUIET_SECONDS = 1
_DAMAGE_SECONDS = 5


class Delivery(NamedTuple):
    batch: Batch
    seeks: int  # how often its partition had been moved when it was fetched


class RecentIds:
    """A Faust table from event key to digest, bounded by size and age. It is local, and writes no changelog."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self._trimmed_at, self._old = time.monotonic(), 0
        self.get: Callable[[bytes], bytes | None] = table.data.data.get

    def update(self, digests: dict[bytes, bytes]) -> None:
        data, now = self._table.data.data, time.monotonic()
        if len(data) > RECENT_IDS or now - self._trimmed_at > RECENT_SECONDS / 2:
            kept = dict(islice(data.items(), max(self._old, len(data) - RECENT_IDS // 2), None))
            data.clear()
            data.update(kept)
            self._trimmed_at, self._old = now, len(data)
        self._table.raw_update(digests)

    def clear(self) -> None:
        self._table.data.data.clear()
        self._old = 0


class BatchFeed:
    """Hands each partition's batches to `handle`, in order. A quiet partition sends an empty one each second."""

    def __init__(self, settings: Settings, topics: list[str], folder: str) -> None:
        tolerate_header_names()
        self._app = app = _App(
            settings.kafka_group,
            broker=[f"kafka://{broker}" for broker in settings.require("kafka_brokers")],
            broker_credentials=_credentials(settings.kafka_options()),
            datadir=folder,
            web_enabled=False,  # It would show the table to anyone.
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            stream_wait_empty=False,
            stream_buffer_maxsize=1,
        )
        app.kafka_options, app.sources = settings.kafka_options(), topics
        changelog = app.topic(table_topic(settings), partitions=1, acks=False, maxsize=1000)
        self.recent = RecentIds(app.Table("recent", partitions=1, changelog_topic=changelog))
        self._failure: BaseException | None = None

    async def start(self, handle: Callable[[Delivery], Awaitable[None]]) -> None:
        async def ingest(stream: Any) -> None:
            try:
                async for delivery in stream:
                    await handle(delivery)
            except Exception as error:  # noqa: BLE001  Faust would drop the batch and restart the agent.
                self._failure = error
                await asyncio.Future()

        self._app.agent(self._app.topic(*self._app.sources, schema=_AsItIs(), acks=False), name="ingest")(ingest)
        await self._app.start()

    async def stop(self) -> None:
        """Leaves the group, which spares the others the session time-out."""
        await asyncio.wait([asyncio.ensure_future(self._app.stop())], timeout=5)

    async def check(self) -> None:
        """Raises what Faust would keep to itself, and hang."""
        if failure := self._failure or self._app.crash_reason:
            raise failure
        await self._call(self._thread.check())

    @property
    def joined(self) -> bool:
        return bool(self._app.tables.recovery.completed.is_set() and not self._app.rebalancing)

    @property
    def assigned(self) -> bool:
        return any(tp.topic in self._app.sources for tp in self._app.assignor.assigned_actives())

    def is_current(self, delivery: Delivery) -> bool:
        """False for a batch that was fetched before its partition was last moved."""
        return bool(delivery.seeks == self._thread.seeks[delivery.batch.topic, delivery.batch.partition])

    async def seek(self, partition: Partition, offset: int) -> None:
        await self._call(self._thread.move(aiokafka.TopicPartition(*partition), offset))

    async def publish(self, checkpoints: Mapping[Partition, int]) -> bool:
        """Commits to the Kafka group, only so that standard lag tools work. Returns whether it did."""
        return await self._call(self._thread.publish(dict(checkpoints)))

    @property
    def _thread(self) -> "_Thread":
        thread: _Thread = self._app.consumer._thread
        return thread

    async def _call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        # Faust's `call_thread` has two workers, which calls that hang in an outage would use up.
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self._thread.thread_loop))


class _Thread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    """Owns the aiokafka consumer. Its coroutines run on the consumer's thread."""

    logger = _FAUST_LOG

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.seeks: Counter[Partition] = Counter()
        self._delivered_at: dict[Partition, float] = {}

    def _create_worker_consumer(self, transport: Any) -> Any:
        return aiokafka.AIOKafkaConsumer(
            **self.app.kafka_options,
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            session_timeout_ms=6000,  # the broker's minimum, and how long a killed worker keeps its partitions
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=30_000,
            max_poll_interval_ms=2**31 - 1,  # A worker waits out a database outage without polling.
            fetch_max_bytes=16 << 20,
            fetch_max_wait_ms=100,  # A busy partition can have to wait out the poll of the idle ones.
            metadata_max_age_ms=10_000,  # Added partitions go unread for this long.
        )

    async def _fetch_records(self, consumer: Any, active: set[Any], timeout: float, max_records: int) -> Any:
        fetcher, subscriptions = consumer._fetcher, consumer._subscription
        with subscriptions.fetch_context():
            if active.isdisjoint(fetcher._records):
                waiter = fetcher._create_fetch_waiter()
                await asyncio.wait([waiter], timeout=min(timeout, _QUIET_SECONDS / 2))
                waiter.cancel()
            if subscriptions.reassignment_in_progress:
                return {}
            # Nothing below suspends, so no seek or rebalance can come between a batch's start and its end.
            return self._deliveries(fetcher, subscriptions.subscription.assignment, active)

    def _deliveries(self, fetcher: Any, assignment: Any, active: set[Any]) -> dict[Any, list[Delivery]]:
        deliveries, room, now = {}, BATCH_RECORDS, time.monotonic()
        fetcher._max_partition_fetch_bytes = min(_FETCH_BYTES, _ALL_FETCHES_BYTES // max(len(assignment.tps), 1))
        for tp in set(fetcher._records) - assignment.tps:
            del fetcher._records[tp]
        for tp in sorted(assignment.tps & active, key=lambda tp: self._delivered_at.get(tp, 0)):
            state = assignment.state_value(tp)
            if room <= 0 or tp.topic not in self.app.sources or not state.has_valid_position:
                continue
            start, (records, size, damaged) = state.position, _take(fetcher, tp)
            if damaged:
                self._fetch_again_later(tp, state)
            # Without the empty batches, a last batch that Faust dropped in a rebalance would never be missed.
            if state.position != start or now - self._delivered_at.get(tp, 0) > _QUIET_SECONDS:
                self._delivered_at[tp] = now
                batch = Batch(tp.topic, tp.partition, start, state.position, records)
                deliveries[tp] = [Delivery(batch, self.seeks[tp])]
                room -= max(len(records), size * BATCH_RECORDS // BATCH_BYTES)
        return deliveries

    def _fetch_again_later(self, tp: Any, state: Any) -> None:
        """Damage on the wire passes, and so may damage on one replica. The other partitions go on meanwhile."""
        log.error(
            "partition %d of %s waits: the batch at offset %d fails its checksum. Restore it from another replica, "
            "or give it up with kafka-delete-records and `lorelog offsets accept-gap`",
            *(tp.partition, tp.topic, state.position),
        )
        state.pause()
        asyncio.get_running_loop().call_later(_DAMAGE_SECONDS, state.resume)

    async def on_thread_stop(self) -> None:
        with suppress(asyncio.CancelledError):  # While Kafka is down, aiokafka lets that of its own tasks escape.
            await super().on_thread_stop()

    async def seek_to_committed(self) -> dict[Any, int]:
        return {}  # The group's offsets are not where we resume.

    async def move(self, tp: Any, offset: int) -> None:
        if tp in self._consumer.assignment():
            self._consumer.seek(tp, offset)
            self.seeks[tp] += 1

    async def publish(self, checkpoints: dict[Partition, int]) -> bool:
        # Kafka would answer after the join, and refuse the old generation. aiokafka would then forget its membership
        # and start another rebalance, which further commits could meet.
        if self._consumer._subscription.reassignment_in_progress:
            return False
        with suppress(KafkaError, TimeoutError):
            if own := {tp: checkpoints[tp] for tp in self._consumer.assignment() if tp in checkpoints}:
                await asyncio.wait_for(self._consumer.commit(own), 3)
            return True
        return False

    async def check(self) -> None:
        coordinator, client = self._consumer._coordinator, self._consumer._client
        for task in coordinator._coordination_task, self._consumer._fetcher.error_future, client._sync_task:
            if task.done():  # The fetcher can end without an error, and a cancellation would end only our caller.
                if not task.cancelled():
                    task.result()
                raise Halt("A task of the Kafka consumer has ended.")
        coordinator.check_errors()


class _Taken(NamedTuple):
    records: list[Any]
    size: int
    damaged: bool  # what follows them


def _take(fetcher: Any, tp: Any) -> _Taken:
    """Up to a batch of what was fetched, and moves the position past it. The records are not copied."""
    if (result := fetcher._records.get(tp)) is None:
        return _Taken([], 0, False)
    records, room, drained, damaged = [], BATCH_BYTES, True, False
    if not isinstance(result, FetchError) and result.has_more() and result.check_assignment(tp):
        unpacked = result._partition_records
        unpacked._consumer_record = lambda _, record: record
        try:
            for record in unpacked._records_iterator:
                records.append(record)
                room -= len(record.value or b"")
                if room <= 0 or len(records) == BATCH_RECORDS:
                    drained = False
                    break
        except CorruptRecordException:
            damaged = True
        result._update_position()
    if drained:
        del fetcher._records[tp]
        fetcher._notify(fetcher._wait_consume_future)
    if isinstance(result, FetchError):
        result.check_raise()
    return _Taken(records, BATCH_BYTES - room, damaged)


class _Consumer(driver.Consumer):  # type: ignore[misc]
    logger = _FAUST_LOG

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: Any, delivery: Delivery) -> Any:
        # The offset is always 0, because Faust drops a message whose offset is below the last, as after a rewind.
        generation = self.app.consumer_generation_id
        return Message(
            tp.topic, tp.partition, 0, 0.0, 0, None, None, delivery, None, 0, 0, TP(*tp), generation_id=generation
        )

    def on_buffer_full(self, tp: Any) -> None:
        """Lets the fetcher block. Faust would pause the partition, which drops records, and sleep a second."""

    async def verify_all_partitions_active(self) -> None:
        """Faust would log an error for each quiet partition."""


class _Transport(driver.Transport):  # type: ignore[misc]
    Consumer = _Consumer


class _App(faust.App):  # type: ignore[misc]
    logger = _FAUST_LOG

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)


class _AsItIs(faust.Schema):  # type: ignore[misc]
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


def _credentials(options: dict[str, Any]) -> Any:
    tls = options.get("ssl_context")
    if "sasl_mechanism" not in options:
        return tls and faust.SSLCredentials(tls)
    # Unless the context is inside the credentials, the password travels in clear.
    return faust.SASLCredentials(
        username=options["sasl_plain_username"],
        password=options["sasl_plain_password"],
        mechanism=options["sasl_mechanism"],
        ssl_context=tls,
    )
