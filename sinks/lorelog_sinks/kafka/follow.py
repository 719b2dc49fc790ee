"""Following a topic without a consumer group, for a person to watch."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.failures import explain
from lorelog_sinks.kafka.inspector import Inspector, stop_consumer

_PARTITION_CHECK_SECONDS = 2


async def follow(
    settings: Settings, topic: str, *, from_beginning: bool, started: Callable[[], None] = lambda: None
) -> AsyncGenerator[list[bytes]]:
    """Yields values as they come, and an empty list when it is quiet. Nothing published after `started` is missed."""
    async with Inspector(settings) as inspector:
        spans = await inspector.spans(topic)
        positions = {number: span.first if from_beginning else span.end for number, span in spans.items()}
        started()
        options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
        consumer = AIOKafkaConsumer(**settings.kafka_options(), **options)
        try:
            await consumer.start()
            watching = asyncio.create_task(_notice_partitions(inspector, topic, positions))
            try:
                while True:
                    yield await _fetch(consumer, topic, positions)
                    if watching.done():
                        watching.result()
            finally:
                watching.cancel()
        except (KafkaError, OSError) as error:
            raise await explain(settings, error) from error
        finally:
            await stop_consumer(consumer)


async def _fetch(consumer: Any, topic: str, positions: dict[int, int]) -> list[bytes]:
    if len(positions) != len(consumer.assignment()):
        consumer.assign([TopicPartition(topic, number) for number in positions])
        for number, offset in positions.items():
            consumer.seek(TopicPartition(topic, number), offset)
    fetched = await consumer.getmany(timeout_ms=500)
    positions |= {tp.partition: records[-1].offset + 1 for tp, records in fetched.items() if records}
    return [record.value for records in fetched.values() for record in records if record.value]


async def _notice_partitions(inspector: Inspector, topic: str, positions: dict[int, int]) -> None:
    """One that is added is read from its first record."""
    while True:
        await asyncio.sleep(_PARTITION_CHECK_SECONDS)
        with suppress(Unavailable):
            for number, span in (await inspector.spans(topic)).items():
                positions.setdefault(number, span.first)
