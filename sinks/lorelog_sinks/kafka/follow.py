"""Following a topic without a consumer group, for a person to watch."""

from collections.abc import AsyncGenerator, Callable

from aiokafka import AIOKafkaConsumer, TopicPartition

from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.inspector import Inspector


async def follow(
    settings: Settings, topic: str, *, from_beginning: bool, started: Callable[[], None] = lambda: None
) -> AsyncGenerator[list[bytes]]:
    """Yields values as they come, and an empty list when it is quiet. Nothing published after `started` is missed."""
    async with Inspector(settings) as inspector:
        spans = await inspector.spans(topic)
    started()
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(**settings.kafka_options(), **options) as consumer:
        consumer.assign([TopicPartition(topic, number) for number in spans])
        for number, span in spans.items():
            consumer.seek(TopicPartition(topic, number), span.first if from_beginning else span.end)
        while True:
            fetched = await consumer.getmany(timeout_ms=500)
            yield [record.value for records in fetched.values() for record in records if record.value]
