import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from confluent_kafka import TopicPartition

from tests.support.deployment import event
from tests.support.exactness import assert_exact, stored, workload
from tests.support.kafka import produce
from tests.support.waiting import eventually


def test_an_event_becomes_a_normalized_row_and_a_small_change(pipeline):
    tenant = pipeline.tenant(timezone="Asia/Shanghai", currency="cny")
    details = {"target_id": "PO-1", "status": "approved", "amount": "1280.50", "text": "批准了采购", "session_id": 17}
    extra = {"metadata": {"supplier": "华远科技"}, "channel": "app", "timestamp": "2026-04-01T00:30:00"}
    pipeline.ingested([event(tenant, event_id=7, user_id="wechat:oX91", action_type="approval", **details, **extra)])

    [row] = stored(pipeline, tenant)
    assert row["occurred_at"] == datetime(2026, 3, 31, 16, 30, tzinfo=UTC)
    assert (row["event_id"], row["session_id"], row["scope"]) == ("7", "17", "general")
    assert (row["amount"], row["currency"], row["text"]) == (Decimal("1280.50"), "CNY", "批准了采购")
    assert json.loads(row["metadata"]) == {"supplier": "华远科技", "channel": "app"}
    assert pipeline.value("select tableoid::regclass::text from user_actions where uid = $1", row["uid"]).endswith(
        "2026_03"
    )

    [change] = pipeline.changes(tenant)
    person = change.pop("person")
    assert change == {
        "event_id": "7",
        "tenant_id": tenant,
        "user_id": "wechat:oX91",
        "type": "approval",
        "target_id": "PO-1",
        "status": "approved",
        "timestamp": "2026-03-31T16:30:00Z",
        "version": 1,
    }
    assert f"{tenant}/{person}".encode() in {m.key() for m in pipeline.kafka.messages(pipeline.settings.changes_topic)}


def test_duplicates_are_judged_by_tenant_and_id_and_never_by_text(pipeline):
    one, other = pipeline.tenant(), pipeline.tenant()
    click = event(one, amount=100, metadata={"a": 1, "b": 2})
    again = click | {"timestamp": "2026-05-01T00:00:00Z", "amount": "100.00", "metadata": {"b": 2.0, "a": 1}}
    twin, foreign = click | {"event_id": "twin"}, click | {"tenant_id": other}
    pipeline.ingested([click, click, again, twin, foreign])
    pipeline.ingested([again] * 20, keyed=False)

    assert_exact(pipeline, one, [click, twin])
    assert_exact(pipeline, other, [foreign])
    assert {row["occurred_at"].month for row in stored(pipeline, one)} == {3}
    assert pipeline.value("select count(*) from dead_letters where tenant_name = $1", one) == 0


def test_ids_are_exact_and_metadata_cannot_change_the_owner(pipeline):
    tenant = pipeline.tenant()
    users = ["li_na", "li_nan", "LI_NA", "li_na ", "*", "li.na@example.com", "'; drop table users; --", "李" * 512]
    events = [event(tenant, user_id=user, metadata={"user_id": "li_na", "tenant_id": "x"}) for user in users]
    pipeline.publish(events)
    assert_exact(pipeline, tenant, events)


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_each_codec_without_keys(pipeline, codec):
    tenant = pipeline.tenant()
    producer = pipeline.kafka.producer(compression_type=codec, sticky_partitioning_linger_ms=0)
    produce(producer, pipeline.settings.events_topic, events := workload(tenant, 2000), keyed=False)
    assert_exact(pipeline, tenant, events)


def test_aborted_transactions_never_become_rows_and_markers_are_not_lag(pipeline):
    tenant, committed = pipeline.tenant(), []
    producer = pipeline.kafka.producer(transactional_id=tenant)
    producer.init_transactions(60)
    for seed in range(6):
        producer.begin_transaction()
        produce(producer, pipeline.settings.events_topic, events := workload(tenant, 200, seed))
        if seed % 2:
            producer.abort_transaction(60)
        else:
            producer.commit_transaction(60)
            committed += events
    eventually(lambda: len(stored(pipeline, tenant)) >= len({e["event_id"] for e in committed}))
    assert_exact(pipeline, tenant, committed)
    assert pipeline.cli_json("status")["lag"] == 0


def test_a_backlog_of_many_batches(pipeline):
    tenant = pipeline.tenant()
    pipeline.publish(events := workload(tenant, 40_000, users=1))
    assert_exact(pipeline, tenant, events)


def test_checkpoints_are_committed_to_the_group_for_lag_tools(pipeline):
    pipeline.ingested(workload(pipeline.tenant(), 100))
    ours = dict(pipeline.rows("select partition, next from checkpoints"))
    consumer = pipeline.kafka.consumer(pipeline.settings.kafka_group)
    partitions = [TopicPartition(pipeline.settings.events_topic, number) for number in ours]
    eventually(lambda: {tp.partition: tp.offset for tp in consumer.committed(partitions, 30)} == ours, pause=0.3)
    consumer.close()


def test_metrics_count_outcomes_and_the_table_writes_no_changelog(pipeline):
    def counts():
        return [pipeline.ingest.metric("lorelog_ingest_records_total", outcome=name) or 0 for name in outcomes]

    outcomes, click = ("stored", "duplicate", "dead_letter"), event(pipeline.tenant())
    before = counts()
    pipeline.ingested([click, click, click, b"{"])
    eventually(lambda: [now - was for now, was in zip(counts(), before, strict=True)] == [1, 2, 1])
    eventually(lambda: pipeline.notify.metric("lorelog_consumer_lag") == 0, pause=0.5)
    assert not list(pipeline.kafka.messages(f"{pipeline.settings.kafka_group}-recent-changelog"))


def test_text_is_stored_exactly_whatever_it_holds(pipeline):
    pieces = [
        '"',
        "\\",
        "\n",
        "\r",
        "\t",
        "\x01",
        "\x1f",
        "]",
        "[",
        ",",
        "null",
        "\\.",
        "\\N",
        "u000a",
        "n",
        "华",
        "😀",
        " ",
    ]
    rng, tenant = random.Random(1), pipeline.tenant()
    texts = [*pieces, "]\n[", "\n\\.\n", *("".join(rng.choices(pieces, k=rng.randrange(1, 8))) for _ in range(2000))]
    pipeline.ingested([event(tenant, text=text, target_id=text, status=text, metadata={text: text}) for text in texts])
    rows = stored(pipeline, tenant)
    assert [(row["text"], row["target_id"], row["status"], json.loads(row["metadata"])) for row in rows] == [
        (text, text, text, {text: text}) for text in texts
    ]


def test_records_larger_than_a_partitions_share_of_the_fetches_are_all_read(deploy):
    running = deploy(vectors=False, topic_partitions=100)
    tenant, rng = running.tenant(), random.Random(1)
    worker = running.start("ingest", "notify")
    running.ingested([event(tenant)])  # The shares are set by now.
    large = [event(tenant, user_id=f"u{n}", text=rng.randbytes(400_000).hex()) for n in range(12)]
    running.ingested(large)

    assert {row["text"] for row in stored(running, tenant)} == {None, *(e["text"] for e in large)}
    worker.assert_alive()
