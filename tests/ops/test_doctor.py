"""Each fault is made on real servers, seen by the doctor, and gone once its advice is followed."""

import json
import re
import socket

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from lorelog_cli.launcher import weaviate
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.locks import Lock, try_lock
from lorelog_sinks.vectors.interface import Key
from lorelog_streams.reindex import reindex
from tests.ops.examining import complaints
from tests.support.deployment import deployment, event
from tests.support.servers import private_servers
from tests.support.waiting import eventually


def fill(made):
    made.tenant("bank_a")
    ingest = made.start("ingest")
    made.ingested([event(user_id=f"u{number % 3}", action_type="note", text=f"note {number}") for number in range(12)])
    ingest.stop()
    made.flush()
    return made


@pytest.fixture(scope="module")
def made(servers):
    with deployment(servers) as running:
        yield fill(running)


def with_indexes(made, work):
    async def run():
        async with Indexes(made.settings, await load_installation(made.database)) as indexes:
            async with made.database.writer() as db:
                store = indexes.store(await require_generation(db))
            return await work(indexes, store)

    return made.call(run())


def rebuild(made):
    with_indexes(made, lambda indexes, _: reindex(made.settings, made.database, indexes))


def test_a_sound_installation(made):
    report = made.cli_json("doctor", "--strict", check=False)
    assert [finding for finding in report["items"] if finding["level"] != "ok"] == []
    assert report["ok"]
    assert "all 12 sampled" in json.dumps(report)


def test_servers_that_are_down_are_named_together(made):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        down = {
            "kafka_brokers": place,
            "database_url": f"postgresql://a:hunter2@{place}/b",
            "opa_url": f"http://{place}",
        }
        done = made.cli("doctor", check=False, weaviate_url=f"http://{place}", redis_url=f"redis://{place}", **down)
    assert (done.returncode, done.stderr) == (1, "")
    assert re.findall(r"^failed +(\w+)", done.stdout, re.M) == ["postgres", "kafka", "vector_store", "opa"]
    assert re.findall(r"^warning +(\w+)", done.stdout, re.M) == ["redis"]
    assert "hunter2" not in done.stdout


@pytest.mark.parametrize("store", ["weaviate", "pgvector"])
def test_lost_vectors_are_seen_and_reindex_repairs_them(made, deploy, store):
    made = made if store == "weaviate" else fill(deploy(vector_store=store))
    [(tenant, *key)] = made.rows("select tenant, uid, seq from search_terms order by seq desc limit 1")

    async def swap(indexes, vectors):
        """Leaves the count as it was."""
        await vectors.delete(tenant, [Key(*key)])
        encoder = await indexes.configured_encoder()
        await vectors.write(tenant, [Key(1, 1)], encoder.encode(["a stray"]))

    with_indexes(made, swap)
    [complaint] = complaints(made)
    assert re.match(r"failed vector_drift: `bank_a`: a search misses 1 of 12 .*lorelog reindex", complaint)
    with_indexes(made, lambda _, vectors: vectors.drop())
    [complaint] = complaints(made, "vector_drift")
    assert "lorelog reindex" in complaint
    rebuild(made)
    assert complaints(made) == []


def test_weaviate_without_asynchronous_indexing(deploy, monkeypatch):
    monkeypatch.setitem(weaviate.SETTINGS, "ASYNC_INDEXING", "false")
    with private_servers("weaviate") as own:
        [complaint] = complaints(deploy(other=own.variables, migrated=False), "vector_store")
    assert "without ASYNC_INDEXING=true" in complaint


def test_an_abandoned_reindex(made):
    made.rows(
        "insert into vector_indexes (state, store, model, fingerprint, dimensions) "
        "values ('building', 'weaviate', 'm', 'f', 3)"
    )
    session = made.database.session()
    assert made.call(try_lock(made.call(session.__aenter__()), Lock.REINDEX))
    assert complaints(made, "vector_index") == []
    made.call(session.__aexit__(None, None, None))
    [complaint] = eventually(lambda: complaints(made, "vector_index"))
    assert "was abandoned" in complaint
    rebuild(made)
    assert complaints(made, "vector_index") == []


@pytest.mark.parametrize(
    "fault",
    [
        "alter table user_actions no force row level security",
        "alter table users disable row level security",
        "grant select on user_actions_2026_03 to lorelog_reader",
        "grant select on ledger to public",
        "grant update on users to lorelog_reader",
        "grant delete on memory_audit_log to lorelog_writer",
        "revoke insert on pending from lorelog_writer",
    ],
)
def test_the_advice_repairs_a_privilege(made, fault):
    made.rows(fault, superuser=True)
    made.rows(re.search(r"Run `(.*?)`", complaints(made, "privileges", "row_security")[0])[1], superuser=True)
    assert complaints(made, "privileges", "row_security") == []


def test_a_policy_that_opens_a_table(made):
    made.rows("create policy everyone on traces using (true)", superuser=True)
    [complaint] = complaints(made, "row_security")
    made.rows("drop policy everyone on traces", superuser=True)
    assert "`everyone` opens `traces`" in complaint


def test_a_superuser_and_commits_that_are_not_durable(made, servers):
    name = made.value("select current_database()")
    url = f"{servers.superuser_url.rpartition('/')[0]}/{name}?synchronous_commit=off"
    done = made.cli("doctor", "--check=privileges", "--check=postgres_settings", check=False, database_url=url)
    assert "`postgres` bypasses row-level security" in done.stdout
    assert "`synchronous_commit` is off" in done.stdout


def test_counts_that_drifted_are_recounted(made):
    made.rows("update users set actions = actions + 5 where external_id = 'u1'")
    [complaint] = complaints(made, "counts")
    assert "--recount" in complaint
    assert made.cli_json("doctor", "--recount", "--check=counts")["ok"]
    assert made.value("select sum(actions) from users") == 12


def test_rows_without_a_ledger_entry(made):
    made.rows("update ledger set tenant = -tenant")
    found = complaints(made, "ledger")
    made.rows("update ledger set tenant = -tenant")
    assert "12 of 12 sampled events have no ledger entry" in found[0]


def test_a_gap_and_a_journal_that_expires(deploy):
    made = deploy(vectors=False, topic_partitions=1)
    settings, admin = made.settings, made.kafka.admin
    ingest = made.start("ingest")
    made.ingested([event()])
    ingest.stop()
    made.publish([event(), event()])
    expiry = ConfigEntry("retention.ms", "86400000", incremental_operation=AlterConfigOpType.SET)
    changed = admin.incremental_alter_configs(
        [ConfigResource("topic", settings.journal_topic, incremental_configs=[expiry])]
    )
    for future in (changed | admin.delete_records([TopicPartition(settings.events_topic, 0, 2)])).values():
        future.result(60)
    topics, checkpoints = eventually(lambda: len(found := complaints(made, "topics", "checkpoints")) == 2 and found)
    assert "Set retention.ms=-1" in topics
    assert "accept-gap" in checkpoints
    notify = made.start("notify")
    eventually(lambda: notify.metric("lorelog_partition_blocked") == 1)
    assert notify.metric("lorelog_retention_headroom") == -1
