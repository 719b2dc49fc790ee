import asyncio
import os
import signal

import pytest

from lorelog.sender import Sender
from lorelog_schemas.errors import Unavailable
from tests.support.api import Api
from tests.support.deployment import deployment, event
from tests.support.servers import frozen, private_servers
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def stores():
    with private_servers(("kafka", "postgres")) as own:
        yield own


@pytest.fixture(scope="module")
def fragile(servers, stores):
    other = {"LORELOG_OPA_URL": servers.variables["LORELOG_OPA_URL"]}
    with deployment(
        stores, vectors=False, other=other, api_kafka_timeout=10, api_wait_timeout=1, opa_timeout=30
    ) as made:
        yield Api(made)


def test_a_wait_that_times_out_says_accepted_and_the_event_arrives_later(fragile):
    admin = fragile.tenant().admin
    assert admin.write({"event_id": "patient"})[0]["status"] == "accepted"
    assert admin.get("/v1/status")["lag"] == 1
    ingest = fragile.deployment.start("ingest")
    eventually(lambda: admin.write({"event_id": "patient"})[0]["status"] == "duplicate")
    ingest.stop()


def test_without_kafka_writes_get_a_503_and_reads_go_on(fragile, stores):
    admin = fragile.tenant().admin
    eventually(lambda: admin.request("POST", "/v1/events", json=event(None)).status_code == 200)
    stores.stop("kafka", kill=True)
    refused = admin.request("POST", "/v1/events", json=event(None))
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
    assert refused.json()["detail"] == "Kafka is not available"
    assert admin.get("/v1/actions", user_id="li_na")["items"] == []
    assert fragile.http.get("/readyz").status_code == 200
    stores.start("kafka")
    eventually(lambda: admin.request("POST", "/v1/events", json=event(None)).status_code == 200)


async def test_a_sender_gives_up_on_a_frozen_broker_although_its_socket_is_full(deploy, stores):
    settings = deploy(stores, vectors=False, topic_partitions=32).settings
    keys, sender = [b"%d" % number for number in range(100)], Sender(settings, timeout=600)
    await sender.send(settings.events_topic, keys, keys)
    with frozen(stores.pid("kafka")):
        sending = asyncio.create_task(sender.send(settings.events_topic, keys, [os.urandom(800_000)] * len(keys)))
        connections = sender._producer.client._conns.values()
        while not any(connection._writer.transport.get_write_buffer_size() for connection in connections):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await asyncio.wait_for(sender.close(), 30)
        with pytest.raises(Unavailable):
            await sending


def test_without_postgres_everything_gets_a_503_until_it_is_back(fragile, stores):
    admin = fragile.tenant().admin
    stores.stop("postgres")
    refused = admin.call("GET", "/v1/actions")
    assert (refused.status_code, "127.0.0.1" in refused.text) == (503, False)
    assert fragile.http.get("/healthz").status_code == 200
    stores.start("postgres")
    eventually(lambda: admin.call("GET", "/v1/actions").status_code == 200)


def test_reads_go_on_when_postgres_restarts_without_kafka_unless_it_went_back_in_time(fragile, stores):
    admin, running = fragile.tenant().admin, fragile.deployment

    def restart_postgres():
        stores.stop("postgres")
        stores.start("postgres")

    for other_id in "a", "b":  # Once the second entry is sent, the process has seen the first.
        admin.post("/v1/identities/link", user_id="li_na", other_id=other_id)
        eventually(lambda: not running.value("select count(*) from journal where not sent"))
    stores.stop("kafka", kill=True)
    restart_postgres()
    eventually(lambda: admin.call("GET", "/v1/actions").status_code == 200)
    assert not running.value("select journal_checked()")

    fragile.role.process.send_signal(signal.SIGSTOP)
    running.rows("delete from journal", superuser=True)
    restart_postgres()
    fragile.role.process.send_signal(signal.SIGCONT)
    eventually(lambda: admin.call("GET", "/v1/actions").json().get("detail") == "Kafka is not available")
    stores.start("kafka")
    eventually(lambda: admin.call("GET", "/v1/actions").status_code == 200)


def test_nothing_is_read_or_changed_that_cannot_be_audited(fragile):
    admin = fragile.tenant().admin
    admin.get("/v1/actions")
    fragile.deployment.rows("alter table memory_audit_log rename to elsewhere", superuser=True)
    try:
        assert admin.call("GET", "/v1/actions").status_code == 503
        assert admin.call("DELETE", "/v1/keys", key_id=admin.key_id).status_code == 503
    finally:
        fragile.deployment.rows("alter table elsewhere rename to memory_audit_log", superuser=True)
    assert admin.get("/v1/keys")["items"][0]["revoked_at"] is None
