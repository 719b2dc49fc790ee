from confluent_kafka import TopicPartition

from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.kafka.topics import create_topics
from tests.support.deployment import event
from tests.support.exactness import assert_exact, workload
from tests.support.kafka import produce
from tests.support.waiting import eventually


def delete_records(running, partition, before):
    deletions = running.kafka.admin.delete_records([TopicPartition(running.settings.events_topic, partition, before)])
    for deletion in deletions.values():
        deletion.result()


def halted(running):
    worker = running.start("ingest", wait=False)
    assert worker.process.wait(120) == 1
    return worker.log


def test_a_rewind_under_a_running_worker_changes_nothing(deploy):
    running = deploy(vectors=False)
    tenant = running.tenant()
    worker = running.start("ingest", "notify")
    running.ingested([*(events := workload(tenant, 2000)), b"broken"])
    running.cli("dead-letters", "discard", "--all")
    checkpoints = running.cli_json("offsets", "show")["items"]
    assert [(p["lag"], p["checkpoint"]) for p in checkpoints] == [(0, p["end"]) for p in checkpoints]

    assert {move["to"] for move in running.cli_json("offsets", "rewind", "--dry-run")["items"]} == {0}
    assert running.cli_json("offsets", "rewind", "--to-time", "2999-01-01")["items"] == []
    assert worker.metric("lorelog_ingest_records_total") == 2001

    running.cli("offsets", "rewind")
    eventually(lambda: worker.metric("lorelog_ingest_records_total") == 2 * 2001, pause=0.2)
    assert_exact(running, tenant, events)
    assert len(running.changes()) == len({e["event_id"] for e in events})
    assert running.value("select count(*) from dead_letters") == 0


def test_records_lost_to_retention_stop_the_worker_until_the_gap_is_accepted(deploy):
    running = deploy(vectors=False, topic_partitions=1)
    tenant = running.tenant()
    events = [event(tenant, amount=number) for number in range(20)]
    running.publish(events[:10])
    delete_records(running, 0, 3)  # Before any checkpoint, this is simply where the partition starts.
    worker = running.start("ingest")
    running.ingested()
    assert worker.stop() == 0

    running.publish(events[10:])
    delete_records(running, 0, 15)
    assert "offsets 10 to 14 were deleted" in halted(running)
    assert "offsets 10 to 14" in running.cli_json("status", check=False)["problems"][0]

    [move] = running.cli_json("offsets", "accept-gap", "--dry-run")["items"]
    assert (move["checkpoint"], move["to"], running.value("select next from checkpoints")) == (10, 15, 10)
    running.cli("offsets", "accept-gap")
    running.start("ingest", "notify")
    assert_exact(running, tenant, events[3:10] + events[15:])


def test_a_topic_that_was_created_anew_is_noticed_even_past_the_old_checkpoint(deploy):
    running = deploy(vectors=False, topic_partitions=1)
    tenant, topic = running.tenant(), running.settings.events_topic
    worker = running.start("ingest")
    running.ingested(old := workload(tenant, 5))
    assert worker.stop() == 0

    running.kafka.admin.delete_topics([topic])[topic].result()
    eventually(lambda: running.call(create_topics(running.settings)), pause=0.5)
    produce(running.kafka.producer(), topic, [b"broken", *(new := workload(tenant, 20))])
    assert "created anew" in halted(running)

    running.cli("offsets", "accept-gap")
    running.start("ingest", "notify")
    assert_exact(running, tenant, old + new)
    assert running.value("select count(*) from dead_letters") == 1


def test_transaction_markers_are_not_lag_while_no_worker_runs(deploy):
    running = deploy(vectors=False)
    producer = running.kafka.producer(transactional_id=running.settings.kafka_group)
    producer.init_transactions(60)
    for end in producer.commit_transaction, producer.abort_transaction, producer.commit_transaction:
        producer.begin_transaction()
        produce(producer, running.settings.events_topic, [event(user_id=f"u{number}") for number in range(5)])
        end(60)
    watcher = running.start("notify")
    eventually(lambda: watcher.metric("lorelog_consumer_lag") == 10, pause=0.5)
    assert running.cli_json("status")["lag"] == 10


def test_dead_letters_at_offsets_that_a_shortened_log_uses_again_are_all_kept(deploy):
    running = deploy(vectors=False, topic_partitions=1)
    topic, old, new = running.settings.events_topic, [b"old 0", b"old 1", b"old 2"], [b"new 0"]
    worker = running.start("ingest")
    running.ingested(old)
    assert worker.stop() == 0

    # With its old id, a new topic is just what a broker that lost the end of its log shows.
    running.kafka.admin.delete_topics([topic])[topic].result()
    eventually(lambda: running.call(create_topics(running.settings)), pause=0.5)
    produce(running.kafka.producer(), topic, new)

    async def topic_id():
        async with Inspector(running.settings) as inspector:
            return await inspector.topic_id(topic)

    running.rows("update sources set topic_id = $1", running.call(topic_id()))
    assert "the log ends at offset 1" in running.cli_json("offsets", "accept-gap")["items"][0]["reason"]
    running.start("ingest")
    running.ingested()
    assert running.cli_json("dead-letters", "replay")["dead_letter"] == 4
    assert [row["record"] for row in running.rows("select record from dead_letters order by id")] == old + new
