"""Quix Streams: its state store drops duplicates, and its PostgreSQL sink writes the rows."""

import os
from urllib.parse import unquote, urlsplit

from quixstreams import Application
from quixstreams.kafka import ConnectionConfig
from quixstreams.sinks.community.postgresql import PostgreSQLSink

NOTICE = ["event_id", "tenant_id", "user_id", "action_type", "target_id", "status", "timestamp"]
given = {name.removeprefix("LORELOG_"): value for name, value in os.environ.items()}
database = urlsplit(given["DATABASE_OWNER_URL"])


def is_new(event, state):
    if new := not state.exists(event["event_id"]):
        state.set(event["event_id"], 1)
    return new


no_telemetry = {"enable.metrics.push": False}
app = Application(
    ConnectionConfig(
        bootstrap_servers=given["KAFKA_BROKERS"],
        security_protocol="sasl_plaintext",
        sasl_mechanism="PLAIN",
        sasl_username=given["KAFKA_USERNAME"],
        sasl_password=given["KAFKA_PASSWORD"],
    ),
    consumer_group=f"{given['KAFKA_GROUP']}-peer",
    auto_offset_reset="earliest",
    state_dir=f"{given['HOME']}/{os.getpid()}",
    commit_interval=float(given["PEER_BATCH"]),
    use_changelog_topics=False,  # The table's key makes the state safe to lose, and this is faster.
    producer_extra_config=no_telemetry | {"linger.ms": 20, "compression.type": "lz4"},
    consumer_extra_config=no_telemetry | {"fetch.queue.backoff.ms": 50},
    loglevel="ERROR",
)
events = app.dataframe(app.topic(given["EVENTS_TOPIC"])).filter(is_new, stateful=True)
events[NOTICE].to_topic(app.topic(given["CHANGES_TOPIC"]))
events.sink(
    PostgreSQLSink(
        host=database.hostname,
        port=database.port,
        dbname=database.path[1:],
        user=database.username,
        password=unquote(database.password),
        table_name="peer_actions",
        schema_auto_update=False,
        include_metadata=False,
        on_conflict_do_nothing=True,
    )
)
app.run()
