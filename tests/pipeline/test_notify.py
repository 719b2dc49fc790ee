import asyncio

from lorelog.sender import Sender
from lorelog_schemas.errors import Unavailable
from lorelog_sinks.health import Health
from lorelog_streams import notify
from tests.support.deployment import event
from tests.support.waiting import eventually


class Throttled(Sender):
    """Kafka under a quota, with times a tenth of the real ones."""

    async def send(self, topic, keys, values):
        if (seconds := len(keys) * 0.0004) > 1:
            raise Unavailable("Kafka is not available: it did not answer in time")
        await asyncio.sleep(seconds)
        return await super().send(topic, keys, values)


def test_a_backlog_gets_through_a_slow_kafka_once_and_in_order(deploy, monkeypatch):
    monkeypatch.setattr(notify, "_PORTION_SECONDS", 0.2)
    running = deploy(vectors=False)
    tenant = running.tenant()
    running.start("ingest")
    running.ingested([event(tenant) for _ in range(4000)])

    async def announce():
        async with Throttled(running.settings) as sender:
            await notify._announce(running.settings, Health("notify"), running.database, sender)

    async def start():
        return asyncio.create_task(announce())

    async def stop():
        task.cancel()
        await asyncio.wait([task])

    task = running.call(start())
    try:
        eventually(lambda: (task.done() and task.result()) or not running.value("select count(*) from outbox"))
    finally:
        running.call(stop())
    assert [change["version"] for change in running.changes()] == list(range(1, 4001))
