import json
import signal
import threading
from contextlib import contextmanager

import asyncpg
import pytest
from confluent_kafka import ConsumerGroupState
from confluent_kafka.admin import NewPartitions

from tests.support.deployment import deployment, event
from tests.support.exactness import assert_exact, stored, workload
from tests.support.kafka import produce
from tests.support.servers import frozen, private_servers
from tests.support.waiting import eventually

TCP_OPTIONS = "select name, setting from pg_settings where name like 'tcp%'"


@contextmanager
def traffic(running, tenant):
    """Publishes without keys until the block ends, and gives the list of what it has published."""
    published, stop = [], threading.Event()
    producer = running.kafka.producer(enable_idempotence=True)

    def publish():
        while not stop.wait(0.05):
            events = workload(tenant, 40, seed=len(published)) + published[-3:]
            produce(producer, running.settings.events_topic, events, keyed=False)
            published.extend(events)

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield published
    finally:
        stop.set()
        thread.join()


def stores_more(role):
    def count():
        return role.metric("lorelog_ingest_records_total", outcome="stored") or 0

    before = count()
    eventually(lambda: count() > before, pause=0.2)


def test_kill_just_before_and_just_after_the_commit(deploy):
    running = deploy(vectors=False)
    tenant = running.tenant()
    running.publish(events := workload(tenant, 3000))
    assert running.cli_json("status")["lag"] == 3000

    for moment in "before", "after":
        worker = running.start("ingest", wait=False, program=("-m", "tests.support.crashing", moment))
        assert worker.process.wait(120) == -signal.SIGKILL, worker.log
        assert bool(stored(running, tenant)) == (moment == "after")

    running.start("ingest", "notify")
    assert_exact(running, tenant, events)


def test_workers_join_freeze_and_die_and_partitions_are_added_under_load(deploy):
    running = deploy(vectors=False)
    tenant = running.tenant()
    first = running.start("ingest", "notify")
    with traffic(running, tenant) as published:
        stores_more(first)
        second = running.start("ingest", "notify")
        stores_more(second)
        stores_more(first)

        topic = running.settings.events_topic
        running.kafka.admin.create_partitions([NewPartitions(topic, 6)])[topic].result()
        first.process.send_signal(signal.SIGSTOP)
        # The second takes over the partitions and the sending, and then the first wakes up with stale work in hand.
        running.ingested(extra := [event(tenant, user_id=f"u{number}", amount=1) for number in range(30)])
        eventually(lambda: extra[0]["event_id"] in {change["event_id"] for change in running.changes(tenant)})
        first.process.send_signal(signal.SIGCONT)
        stores_more(first)

        second.kill()
    assert_exact(running, tenant, published + extra)
    assert first.stop() == 0


def test_publishing_checkpoints_through_a_long_rebalance_does_not_start_another(deploy):
    running = deploy(vectors=False, checkpoint_interval=0.2)
    name = running.settings.kafka_group

    def members(count):
        group = running.kafka.admin.describe_consumer_groups([name])[name].result()
        settled = group.state == ConsumerGroupState.STABLE and len(group.members) == count
        return settled and {member.member_id for member in group.members}

    staying, dying, leaving = workers = [running.start("ingest", wait=False) for _ in range(3)]
    with traffic(running, running.tenant()):
        for worker in workers:
            stores_more(worker)
        before = eventually(lambda: members(3), pause=0.2)
        stores_more(staying)
        dying.kill()
        leaving.stop()  # This starts a rebalance, which waits out the session of the dead one.
        eventually(lambda: members(1), pause=0.2)
        stores_more(staying)
    assert members(1) < before
    assert "will rejoin" not in staying.log


@pytest.mark.parametrize("task", ["_coordinator._coordination_task", "_fetcher._fetch_task", "_client._sync_task"])
def test_a_worker_ends_when_a_task_of_its_consumer_does(deploy, task):
    worker = deploy(vectors=False).start("ingest", wait=False, program=("-m", "tests.support.dying", task))
    assert worker.process.wait(120) == 1
    assert "A task of the Kafka consumer has ended" in worker.log


def test_no_role_is_ready_while_postgres_is_frozen(servers):
    with (
        private_servers("postgres") as own,
        deployment(own, other=servers.variables | own.variables, vectors=False) as running,
    ):
        roles = [running.start(role, wait=False) for role in ("ingest", "notify", "derive", "api")]
        eventually(lambda: all(role.is_ready() for role in roles), pause=0.2)
        with frozen(own.pid("postgres")):
            # Well short of the 120 s after which their own statements fail.
            eventually(lambda: not any(role.is_ready() for role in roles), 60, 0.2)
        eventually(lambda: all(role.is_ready() for role in roles), pause=0.2)


def test_postgres_probes_a_session_so_that_a_vanished_host_loses_its_locks(deploy):
    running = deploy(vectors=False)

    async def socket_options():
        async with running.database.session() as db:
            return {name: int(value) for name, value in await db.fetch(TCP_OPTIONS)}

    options = running.call(socket_options())
    probing = options["tcp_keepalives_idle"] + options["tcp_keepalives_count"] * options["tcp_keepalives_interval"]
    assert probing == options["tcp_user_timeout"] / 1000 == 60


def test_a_frozen_connection_that_holds_a_lock_is_ended(deploy):
    running = deploy(vectors=False)
    tenant = running.tenant()
    running.start("ingest", "notify")
    running.ingested(events := [event(tenant, amount=1)])

    async def hold():
        db = await asyncpg.connect(
            running.settings.database_url, server_settings={"application_name": "lorelog ingest"}
        )
        await db.execute("begin; update users set seq = seq")
        return db

    frozen = running.call(hold())
    running.publish(later := [event(tenant, amount=2)])
    assert_exact(running, tenant, events + later)
    assert frozen.is_closed()


@pytest.mark.parametrize("server", ["postgres", "kafka"])
def test_a_server_is_killed_and_comes_back_under_load(servers, server):
    with (
        private_servers(server) as own,
        deployment(
            own if server == "postgres" else servers, other=servers.variables | own.variables, vectors=False
        ) as running,
    ):
        tenant = running.tenant()
        worker = running.start("ingest", "notify")
        with traffic(running, tenant) as published:
            stores_more(worker)
            own.stop(server, kill=True)
            eventually(lambda: not worker.is_ready(), pause=0.2)
            status = running.cli_json("status", check=False)
            assert (status["lag"], status["events"] is None) == (None, server == "postgres")
            assert server in status["problems"][0].lower()
            own.start(server)
            stores_more(worker)
        assert_exact(running, tenant, published)
        eventually(worker.is_ready)

        own.stop(server, kill=True)
        eventually(lambda: not worker.is_ready(), pause=0.2)
        assert worker.stop() == 0
        lines = [json.loads(line) for line in worker.log.splitlines()]
        assert not [line for line in lines if line["level"] == "INFO" and line["message"].startswith("[^")]
        own.start(server)


def test_a_worker_that_gets_no_batch_although_its_stores_answer_ends(deploy):
    worker = deploy(vectors=False).start("ingest", wait=False, program=("-m", "tests.support.starving"))
    assert worker.process.wait(120) == 1
    assert "No batch for 1 s" in worker.log
