"""Records that Kafka accepts, and that aiokafka or a careless reader would choke on."""

import json
import tracemalloc

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.status import read_partitions
from tests.support.deployment import deployment, event
from tests.support.exactness import assert_exact, stored
from tests.support.servers import private_servers
from tests.support.waiting import eventually


class Latin1(str):
    """A header name as a C or Go producer can send it."""

    def encode(self, _):
        return super().encode("latin-1")


async def publish_with_odd_headers(settings, records, codec):
    async with AIOKafkaProducer(**settings.kafka_options()) as producer:
        for part in records[:2], records[2:5], records[5:]:
            batch = producer.create_batch()
            batch._builder = _DefaultRecordBatchBuilderPy(2, codec, 0, -1, -1, -1, 1 << 20)
            for record in part:
                name = Latin1("tracé") if record is records[3] else "trace"
                batch.append(key=None, value=json.dumps(record).encode(), timestamp=None, headers=[(name, None)])
            await (await producer.send_batch(batch, settings.events_topic, partition=0))


def test_a_header_name_that_is_not_utf8_stops_nothing(deploy):
    running = deploy(vectors=False, topic_partitions=1)
    tenant = running.tenant()
    events = [event(tenant, amount=number) for number in range(14)]
    events[10]["tenant_id"] = "nobody"
    running.call(publish_with_odd_headers(running.settings, events[:7], codec=0))
    running.call(publish_with_odd_headers(running.settings, events[7:], codec=1))
    assert running.cli_json("status")["lag"] == 14

    worker = running.start("ingest", "notify")
    assert_exact(running, tenant, events[:10] + events[11:])
    assert worker.metric("lorelog_ingest_records_total") == 14
    assert "trac\ufffd".encode() in running.value("select headers from dead_letters")


def test_status_counts_a_backlog_of_large_records_without_reading_it_all(deploy):
    running = deploy(vectors=False, topic_partitions=1)
    running.publish([event(text="x" * 900_000) for _ in range(150)])

    async def lag():
        async with Inspector(running.settings) as inspector:
            [partition] = await read_partitions(running.database, inspector, running.settings.events_topic)
        return partition.lag, tracemalloc.get_traced_memory()[1]

    tracemalloc.start()
    try:
        counted, peak = running.call(lag())
    finally:
        tracemalloc.stop()
    assert counted == 150
    assert peak < 100 * 900_000


def test_a_batch_over_ten_years(pipeline):
    tenant = pipeline.tenant()
    times = [f"{year}-{month:02}-01T00:00:00Z" for year in range(2016, 2026) for month in range(1, 13)]
    pipeline.publish(events := [event(tenant, timestamp=time, amount=1) for time in times])
    assert_exact(pipeline, tenant, events)


def test_a_damaged_batch_holds_up_only_its_partition_and_is_never_skipped(servers):
    with private_servers("kafka") as own, deployment(servers, other=own.variables, vectors=False) as running:
        tenant = running.tenant()
        before, damaged, after, beside = events = [event(tenant, text=text) for text in ("a", "intact", "b", "c")]
        for record in before, damaged, after:
            running.publish([record], partition=0)
        [segment] = own.site.home.path.rglob(f"{running.settings.events_topic}-0/*.log")
        intact = segment.read_bytes()

        def overwrite(data):
            with segment.open("r+b") as file:
                file.write(data)

        overwrite(intact.replace(b"intact", b"broken"))
        worker = running.start("ingest", "notify")
        eventually(lambda: "the batch at offset 1 fails its checksum" in worker.log or worker.assert_alive())
        running.publish([beside], partition=1)
        eventually(lambda: {row["text"] for row in stored(running, tenant)} == {"a", "c"})

        overwrite(intact)
        assert_exact(running, tenant, events)
