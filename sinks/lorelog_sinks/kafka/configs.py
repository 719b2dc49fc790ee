"""How topics are set up, as far as Kafka tells this user."""

import asyncio
from collections.abc import Collection
from typing import NamedTuple

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import KafkaError

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings

_TIMEOUT_SECONDS = 15


class Topic(NamedTuple):
    partitions: int
    replicas: int
    brokers: int  # of the cluster
    config: dict[str, str]  # empty without the right DescribeConfigs


async def describe_topics(settings: Settings, names: Collection[str]) -> dict[str, Topic]:
    """Leaves out those that are missing, or hidden from this user."""
    admin = AIOKafkaAdminClient(**settings.kafka_options())
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await admin.start()
            brokers = len((await admin.describe_cluster())["brokers"])
            # Asking for a missing topic by name could create it.
            present = sorted(set(names) & set(await admin.list_topics()))
            if not present:
                return {}
            layouts = await admin.describe_topics(present)
            answers = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name) for name in present])
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka is not available: {str(error) or 'it did not answer in time'}") from error
    finally:
        await admin.close()
    configs = {
        name: {key: value for key, value, *_ in entries} for answer in answers for *_, name, entries in answer.resources
    }
    return {
        layout["topic"]: Topic(
            len(layout["partitions"]),
            min((len(partition["replicas"]) for partition in layout["partitions"]), default=0),
            brokers,
            configs.get(layout["topic"], {}),
        )
        for layout in layouts
    }
