"""Several source topics through real ingest workers."""

import json
import uuid
from contextlib import contextmanager
from decimal import Decimal

import pytest
from confluent_kafka.admin import NewTopic

from lorelog_sinks.kafka.topics import create_topics
from lorelog_sinks.postgres.installation import load_installation, migrate
from tests.support.deployment import deployment, event
from tests.support.kafka import Kafka, produce
from tests.support.waiting import eventually

TIME = "2026-03-18T02:05:00Z"
SOURCES = """
[topics.{main}]
tenant = "bare"
id_from = ["user_id", "action_type", "target_id", "timestamp"]

[topics."{payments}"]
tenant = "shop"
id_from = ["order.number"]
fields = {{ user_id = "{customer}", timestamp = "paid_at", amount = "order.total" }}
constants = {{ action_type = "payment" }}

[topics.{envelopes}]
"""


@contextmanager
def three_topics(servers, folder):
    name, file = f"test_{uuid.uuid4().hex[:12]}", folder / "sources.toml"
    topics = {"main": f"{name}_main", "payments": f"{name}.payments", "envelopes": f"{name}_envelopes"}
    file.write_text(SOURCES.format(**topics, customer="customer.id"))
    with deployment(servers, vectors=False, migrated=False, events_topic=topics["main"], sources_file=file) as made:
        kafka = Kafka(made.settings)
        for created in kafka.admin.create_topics(
            [NewTopic(topics["payments"], 3), NewTopic(topics["envelopes"], 1)]
        ).values():
            created.result()
        made.call(migrate(made.database))
        made.call(create_topics(made.settings))
        made.topics, made.file, made.producer = topics, file, kafka.producer(linger_ms=1)
        yield made


@pytest.fixture(scope="module")
def running(servers, tmp_path_factory):
    with three_topics(servers, tmp_path_factory.mktemp("sources")) as made:
        for tenant in "bare", "shop", "other":
            made.tenant(tenant)
        made.start("ingest")
        yield made


def put(running, topic, records, **options):
    produce(running.producer, running.topics[topic], records, keyed=False, **options)
    running.ingested()


def actions(running, tenant, user):
    return running.rows(
        "select a.* from user_actions a join users i using (tenant, uid) join tenants t on t.id = tenant "
        "where t.name = $1 and i.external_id = $2 order by a.seq",
        tenant,
        user,
    )


def payment(number, customer):
    return {"customer": {"id": customer}, "order": {"number": number, "total": "19.90"}, "paid_at": TIME}


def test_bare_records_on_the_main_topic_are_stored_once_beside_other_tenants_events(running):
    bare = {"user_id": 7, "action_type": "buy", "target_id": "sku-1", "amount": 12.5, "timestamp": 1773799500}
    put(running, "main", [bare, bare, bare | {"target_id": "sku-2"}, event("other", user_id="7", colour="red")])
    assert sorted(row["target_id"] for row in actions(running, "bare", "7")) == ["sku-1", "sku-2"]
    assert len(actions(running, "other", "7")) == 1


def test_cloud_events_in_both_modes_and_segment_messages_need_no_map(running):
    attributes = {"specversion": "1.0", "source": "/erp", "type": "approval", "tenantid": "other", "subject": "wu"}
    headers = [(f"ce_{name}", value) for name, value in (attributes | {"id": "2"}).items()]
    track = {"type": "track", "messageId": "m1", "userId": "wu", "event": "Paid", "context": {"tenant_id": "other"}}
    put(running, "envelopes", [attributes | {"id": "1", "time": TIME, "data": {"amount": 5}}])
    put(running, "envelopes", [b'{"amount": 6}'], headers=headers)
    put(running, "envelopes", [track | {"properties": {"revenue": 7}}])
    stored = [(row["event_id"], row["action_type"], row["amount"]) for row in actions(running, "other", "wu")]
    assert stored == [("/erp#1", "approval", 5), ("/erp#2", "approval", 6), ("m1", "Paid", 7)]


def test_a_dead_letter_keeps_its_bytes_and_owner_and_replays_through_the_mended_map(running):
    undated = json.dumps(payment("bad", "zhao") | {"paid_at": "never"}).encode()
    moved = json.dumps(payment("moved", None) | {"buyer": "qian"}).encode()
    put(running, "payments", [undated, moved])
    hasher = running.call(load_installation(running.database)).hasher
    letters = {row["record"]: row for row in running.rows("select * from dead_letters where tenant_name = 'shop'")}
    assert letters[undated]["owner"] == hasher.owner("shop", "zhao")
    assert "`user_id` is missing" in letters[moved]["reason"]

    unmapped = running.cli("dead-letters", "replay", "--tenant", "shop", "--json", check=False, sources_file="")
    assert json.loads(unmapped.stdout)["dead_letter"] == 2
    assert "LORELOG_SOURCES_FILE" in unmapped.stderr

    mended = running.file.with_name("mended.toml")
    mended.write_text(SOURCES.format(**running.topics, customer="buyer"))
    running.cli("dead-letters", "replay", "--tenant", "shop", check=False, sources_file=mended)
    assert [row["amount"] for row in actions(running, "shop", "qian")] == [Decimal("19.90")]


def test_workers_share_topics_of_different_sizes_and_status_counts_them_all(servers, tmp_path):
    with three_topics(servers, tmp_path) as running:
        running.tenant("shop")

        def publish(round_):
            for topic, partitions in ("main", 4), ("payments", 3), ("envelopes", 1):
                for partition in range(partitions):
                    record = payment(f"{round_}-{partition}", "u") if topic == "payments" else event("shop")
                    produce(running.producer, running.topics[topic], [record], partition=partition)

        def stored():
            return running.value("select count(*) from user_actions")

        publish(1)
        assert running.cli_json("status")["lag"] == 8
        first, second = running.start("ingest", wait=False), running.start("ingest")
        eventually(first.is_ready, 120)
        publish(2)
        eventually(lambda: stored() == 16, 60)
        second.stop()
        publish(3)
        eventually(lambda: stored() == 24, 60)
        assert running.cli_json("status")["lag"] == 0


def test_a_faulty_file_stops_ingest_at_the_start(running, tmp_path):
    (file := tmp_path / "faulty.toml").write_text('[topics.pay.fields]\nuserid = "who"')
    done = running.cli("run", "ingest", check=False, sources_file=file)
    assert done.returncode == 1
    assert "[topics.pay]: `userid` is no field of an event. Did you mean `user_id`?" in done.stderr


def test_a_file_sent_twice_is_stored_once_and_a_dry_run_sends_nothing(running):
    rows = "Who,timestamp,amount,tenant_id\nsun,2026-03-18,5,\nsun,2026-03-18,5,other\nsun,2026-03-18,6,shop\n"
    command = "send", "-", "--tenant", "other", "--map", "user_id=who", "--set", "action_type=buy", "--json"

    def send(*options):
        done = running.cli(*command, *options, stdin=rows, check=False)
        assert (done.returncode, done.stderr) == (1, "line 4: `tenant_id` names another tenant than `other`\n")
        running.ingested()
        report = json.loads(done.stdout)
        return report["valid"], report["sent"], report["rejected"], len(actions(running, "other", "sun"))

    assert send("--dry-run") == (2, 0, 1, 0)
    assert send() == send() == (2, 2, 1, 2)
