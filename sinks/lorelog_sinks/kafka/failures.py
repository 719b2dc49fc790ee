"""Why Kafka cannot be used. aiokafka reports a wrong password just as it does a broker that is down."""

import asyncio
from contextlib import suppress

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings

_PROBE_SECONDS = 2


async def explain(settings: Settings, error: Exception) -> Unavailable:
    """A refused password is an outage too: it passes once the broker learns a new one."""
    options = settings.kafka_options()
    if isinstance(error, KafkaConnectionError) and "sasl_mechanism" in options:
        host, port, _ = collect_hosts(options.pop("bootstrap_servers"), randomize=False)[0]
        with suppress(KafkaError, OSError):
            try:
                (await asyncio.wait_for(create_conn(host, port, **options), _PROBE_SECONDS)).close()
            except SaslAuthenticationFailed:
                return Unavailable("Kafka is not available: it refuses LORELOG_KAFKA_USERNAME and _KAFKA_PASSWORD.")
            except UnsupportedSaslMechanismError:
                return Unavailable("Kafka is not available: it does not offer LORELOG_KAFKA_SASL_MECHANISM.")
    return settings.kafka_outage(error)
