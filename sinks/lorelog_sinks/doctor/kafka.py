"""Kafka: the connection, the topics' settings, and the checkpoints against the logs."""

from collections.abc import AsyncIterator, Iterator

from lorelog_schemas.sources.topics import source_topics
from lorelog_sinks.doctor.findings import Finding, Patient, failed, is_local, ok, skipped, warning
from lorelog_sinks.kafka.configs import Topic, describe_topics
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.kafka.topics import required_topics, table_topic
from lorelog_sinks.status import read_topics

_LATE_SECONDS = 60


async def connection(patient: Patient) -> AsyncIterator[Finding]:
    settings = patient.settings
    async with Inspector(settings) as inspector:
        await inspector.topic_id(settings.events_topic)
    yield ok(f"it answers over {settings.kafka_security_protocol}, and has topic ids (Kafka 2.8 or later)")
    remote = not all(is_local(broker.rpartition(":")[0]) for broker in settings.kafka_brokers)
    if remote and not settings.kafka_security_protocol.endswith("SSL"):
        yield warning("the connection is not encrypted", "Set LORELOG_KAFKA_SECURITY_PROTOCOL=SASL_SSL.")


async def topics(patient: Patient) -> AsyncIterator[Finding]:
    settings = patient.settings
    found = await describe_topics(settings, required := required_topics(settings))
    for name in required:
        if name not in found:
            yield failed(f"`{name}` is missing, or hidden from this user", "Run `lorelog migrate`, or grant Describe.")
        elif name != table_topic(settings):
            for finding in _weaknesses(name, found[name], required[name][1]):
                yield finding
    if (journal := found.get(settings.journal_topic)) and journal.partitions != 1:
        advice = "Create it anew with one; it is filled again from PostgreSQL."
        yield failed(f"`{settings.journal_topic}` has {journal.partitions} partitions", advice)


def _weaknesses(name: str, topic: Topic, wanted: dict[str, str]) -> Iterator[Finding]:
    if topic.replicas < min(topic.brokers, 3):
        yield warning(f"`{name}` has {topic.replicas} replicas on {topic.brokers} brokers", "Raise it to 3.")
    if not topic.config:
        yield skipped(f"this user may not read the settings of `{name}` (DescribeConfigs)")
        return
    for key, value in (wanted | {"cleanup.policy": "delete", "unclean.leader.election.enable": "false"}).items():
        if (actual := topic.config.get(key, value)) != value:
            report = warning if key == "message.timestamp.type" else failed
            yield report(f"`{name}` has {key}={actual}, which can lose records", f"Set {key}={value} on the topic.")
    if topic.replicas > 2 and topic.config.get("min.insync.replicas") == "1":
        yield warning(f"`{name}` accepts records that only one broker has", "Set min.insync.replicas=2 on the topic.")


async def checkpoints(patient: Patient) -> AsyncIterator[Finding]:
    async with Inspector(patient.settings) as inspector:
        statuses = await read_topics(patient.database, inspector, source_topics(patient.settings))
    for status in statuses:
        place = f"partition {status.partition} of `{status.topic}`"
        if status.problem:
            yield failed(
                f"{place}: {status.problem}", "Run `lorelog offsets accept-gap`, and send what was lost again."
            )
        elif status.oldest_seconds > _LATE_SECONDS:
            detail = f"{place}: {status.lag} records wait, the oldest for {status.oldest_seconds:.0f} s"
            yield warning(detail, "Start the ingest role, or read its log.")
