"""Looking at topics from outside any consumer group."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple, Self

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import InvalidTopicError, KafkaError, TopicAuthorizationFailedError, UnknownTopicOrPartitionError

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.records import Record
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.failures import explain
from lorelog_sinks.kafka.topic_ids import fetch_topic_id
from lorelog_sinks.kafka.unpacking import tolerate_header_names

_TIMEOUT_SECONDS = 5
_RECORDS_AT_ONCE = 50  # A small fetch can unpack to many large records.
_COUNTED_RECORDS, _COUNTED_BYTES = 1000, 1 << 20  # So much of a partition is read to be counted.


class Span(NamedTuple):
    """The offsets [first, end) of a partition. An open transaction holds the end back."""

    first: int
    end: int


class Waiting(NamedTuple):
    records: int = 0
    since: int | None = None  # when the first was published, in milliseconds


class Inspector:
    """Connects on first use, and again after a failure. Each call ends within seconds, or raises `Unavailable`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._consumer: Any = None
        self._turn = asyncio.Lock()
        tolerate_header_names()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close()

    async def topic_id(self, topic: str) -> bytes:
        async with self._asking(topic) as consumer:
            return await fetch_topic_id(consumer._client, topic)

    async def spans(self, topic: str) -> dict[int, Span]:
        """By partition."""
        async with self._asking(topic) as consumer:
            partitions = await _partitions(consumer, topic)
            firsts = await consumer.beginning_offsets(partitions)
            ends = await consumer.end_offsets(partitions)
        return {tp.partition: Span(firsts[tp], ends[tp]) for tp in partitions}

    async def offsets_at(self, topic: str, milliseconds: int) -> dict[int, int]:
        """Each partition's first offset published at or after that time, or else its end."""
        async with self._asking(topic) as consumer:
            partitions = await _partitions(consumer, topic)
            ends = await consumer.end_offsets(partitions)
            found = await consumer.offsets_for_times(dict.fromkeys(partitions, milliseconds))
        return {tp.partition: found[tp].offset if found[tp] else ends[tp] for tp in partitions}

    async def read(self, topic: str, spans: Mapping[int, Span], most: int) -> dict[int, list[Record]]:
        """The first committed records in each partition's span, at most `most` of each."""
        found: dict[int, list[Record]] = {partition: [] for partition in spans}

        def keep(partition: int, record: Record) -> bool:
            found[partition].append(record)
            return len(found[partition]) < most

        await self._scan(topic, spans, keep)
        return found

    async def waiting(self, topic: str, spans: Mapping[int, Span]) -> dict[int, Waiting]:
        """Leaves out transaction markers and aborted records, but past the first of a long span it counts offsets."""
        found, room = dict.fromkeys(spans, Waiting()), dict.fromkeys(spans, _COUNTED_BYTES)

        def count(partition: int, record: Record) -> bool:
            records, since = found[partition]
            room[partition] -= len(record.value or b"")
            goes_on = records + 1 < _COUNTED_RECORDS and room[partition] > 0
            more = 1 if goes_on else spans[partition].end - record.offset
            found[partition] = Waiting(records + more, since if records else record.timestamp)
            return goes_on

        await self._scan(topic, spans, count)
        return found

    async def _scan(self, topic: str, spans: Mapping[int, Span], visit: Callable[[int, Record], bool]) -> None:
        """Shows `visit` each partition's committed records, for as long as it answers True."""
        wanted = {TopicPartition(topic, number): span for number, span in spans.items() if span.first < span.end}
        if not wanted:
            return
        async with self._asking(topic) as consumer:
            consumer.assign(list(wanted))
            for tp, span in wanted.items():
                consumer.seek(tp, span.first)
            while wanted:
                fetched = await consumer.getmany(*wanted, timeout_ms=20, max_records=_RECORDS_AT_ONCE)
                for tp, span in list(wanted.items()):
                    goes_on = all(r.offset < span.end and visit(tp.partition, r) for r in fetched.get(tp, ()))
                    if not goes_on or await consumer.position(tp) >= span.end:
                        del wanted[tp]
                        consumer.pause(tp)
            consumer.unsubscribe()

    @asynccontextmanager
    async def _asking(self, topic: str) -> AsyncIterator[Any]:
        async with self._turn:
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    yield self._consumer or await self._open()
            except UnknownTopicOrPartitionError:
                raise Unavailable(f"Kafka has no topic `{topic}`. Run `lorelog migrate`.") from None
            except InvalidTopicError:
                raise Halt(f"`{topic}` cannot name a Kafka topic: use letters, digits, `.`, `_` and `-`.") from None
            except TopicAuthorizationFailedError:
                raise Halt(f"Kafka does not let this user read `{topic}`.") from None
            except (KafkaError, OSError) as error:
                await self._close()
                raise await explain(self._settings, error) from error

    async def _open(self) -> Any:
        self._consumer = AIOKafkaConsumer(
            **self._settings.kafka_options(),
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            fetch_max_wait_ms=20,
            max_partition_fetch_bytes=256 << 10,
        )
        try:
            await self._consumer.start()
        except BaseException:
            await self._close()
            raise
        return self._consumer

    async def _close(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer is not None:
            await stop_consumer(consumer)


async def stop_consumer(consumer: Any) -> None:
    # aiokafka lets the cancellation of its own tasks escape from `stop`.
    await asyncio.wait([asyncio.ensure_future(consumer.stop())], timeout=1)


async def _partitions(consumer: Any, topic: str) -> list[Any]:
    client = consumer._client
    await fetch_topic_id(client, topic)  # Names the cause if the topic is missing or forbidden.
    await client.add_topic(topic)
    await client.force_metadata_update()
    if not (numbers := consumer.partitions_for_topic(topic)):
        raise UnknownTopicOrPartitionError(topic)
    return [TopicPartition(topic, number) for number in sorted(numbers)]
