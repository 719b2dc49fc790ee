"""The topics that Lorelog needs."""

import asyncio

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.kafka.failures import explain


def table_topic(settings: Settings) -> str:
    """Faust insists on a changelog for its table of recent ids. It stays empty."""
    return f"{settings.kafka_group}-recent-changelog"


def required_topics(settings: Settings) -> dict[str, tuple[int, dict[str, str]]]:
    """Partitions and configuration, by name."""
    # With the broker's clock, a backfill is not deleted on arrival, and "published before an erasure" can be trusted.
    stamped = {"message.timestamp.type": "LogAppendTime"}
    return {
        **dict.fromkeys(source_topics(settings), (settings.topic_partitions, stamped)),
        settings.changes_topic: (settings.topic_partitions, {}),
        settings.journal_topic: (1, stamped | {"retention.ms": "-1", "retention.bytes": "-1"}),
        table_topic(settings): (1, {"cleanup.policy": "compact"}),
    }


async def create_topics(settings: Settings) -> list[str]:
    """Creates those that are missing, and returns their names. Existing topics need no admin rights."""
    admin = AIOKafkaAdminClient(**settings.kafka_options())
    try:
        async with asyncio.timeout(30):
            await admin.start()
            existing = set(await admin.list_topics())
            missing = [
                _new_topic(name, partitions, settings.topic_replication, config)
                for name, (partitions, config) in required_topics(settings).items()
                if name not in existing
            ]
            results = (await admin.create_topics(missing)).topic_errors if missing else []
    except (KafkaError, OSError) as error:
        raise await explain(settings, error) from error
    finally:
        await admin.close()
    for name, code, message in results:
        if code and for_code(code) is not TopicAlreadyExistsError:
            raise Halt(f"Kafka refuses to create the topic `{name}`: {message or for_code(code).__name__}")
    return [name for name, code, _ in results if not code]


def _new_topic(name: str, partitions: int, replication: int | None, config: dict[str, str]) -> NewTopic:
    topic = NewTopic(name, partitions, 1, topic_configs=config)
    topic.replication_factor = replication or -1  # The broker's default, which the constructor refuses.
    return topic
