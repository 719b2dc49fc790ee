"""Faust as its tutorial has it: a table of ids, and one statement and one send for each event."""

import json
import os

import aiokafka
import asyncpg
import faust
import uvloop

from lorelog_schemas.settings import Settings

NOTICE = ("event_id", "tenant_id", "user_id", "action_type", "target_id", "status", "timestamp")
INSERT = """insert into peer_actions (event_id, tenant_id, user_id, action_type, target_id, status, "timestamp",
amount, text, metadata) values ($1, $2, $3, $4, $5, $6, $7::text::timestamptz, $8, $9, $10) on conflict do nothing"""


class CommittedOnly(aiokafka.AIOKafkaConsumer):
    """Faust has no setting for this, and would start on the backlog before the clock does."""

    def __init__(self, **options):
        super().__init__(**options | {"isolation_level": "read_committed"})


async def main(settings):
    aiokafka.AIOKafkaConsumer = CommittedOnly
    app = faust.App(
        f"{settings.kafka_group}-peer",
        broker=[f"kafka://{broker}" for broker in settings.kafka_brokers],
        broker_credentials=faust.SASLCredentials(username=settings.kafka_username, password=settings.kafka_password),
        datadir=settings.home / str(os.getpid()),
        web_enabled=False,
        topic_disable_leader=True,
        producer_linger=0.02,
    )
    seen, changes = app.Table("seen", partitions=settings.topic_partitions), app.topic(settings.changes_topic)
    db = await asyncpg.connect(settings.database_owner_url)

    @app.agent(app.topic(settings.events_topic, key_serializer="raw"), name="store")
    async def store(events):
        async for event in events:
            if event["event_id"] in seen:
                continue
            notice = {name: event[name] for name in NOTICE}
            await db.execute(
                INSERT, *notice.values(), event["amount"], event.get("text"), json.dumps(event["metadata"])
            )
            seen[event["event_id"]] = 1
            await changes.send(key=event["user_id"], value=notice)

    await app.start()
    await app.wait_until_stopped()


uvloop.run(main(Settings.load()))
