"""Restarts of our own processes, and of the servers behind them."""

import asyncio
import shutil
import threading
from importlib.resources import files

from lorelog.subscriber import Subscriber
from tests.devices.conftest import SETTINGS
from tests.devices.support import derived, names, poll
from tests.support.api import Api
from tests.support.deployment import event
from tests.support.servers import private_servers
from tests.support.waiting import eventually


def test_a_device_resumes_at_another_gateway_after_a_crash_and_a_stop(api, tenant, connect):
    token, seen, stored, cursor = tenant.token(), [], [], None
    for end in "kill", "stop":
        replica = Api(api.deployment)
        device = connect(token.on(replica), cursor)
        stored += tenant.store({}, {})
        device.wait_for(stored[-1])
        getattr(replica.role, end)()
        device.wait_ended()
        stored += tenant.store({})
        seen, cursor = seen + names(device.changes), device.cursor

    assert seen + connect(token, cursor).wait_for(stored[-1]) == stored
    assert replica.role.process.returncode == 0
    assert "Traceback" not in replica.role.log


def test_committed_changes_arrive_while_kafka_is_down(deploy, connect, receive):
    with private_servers("kafka") as own:
        api = Api(deploy(vectors=False, other=own.variables, **SETTINGS), "ingest", "notify")
        tenant, receiver = api.tenant(), receive()
        tenant.admin.post("/v1/webhooks", url=receiver.url)
        device = connect(tenant.token())
        subscriber, handled = Subscriber("service", settings=api.deployment.settings), []
        subscribing = threading.Thread(target=asyncio.run, args=(subscriber.run(handled.append),), daemon=True)
        subscribing.start()
        [before] = tenant.store({})
        eventually(lambda: handled)

        own.stop("kafka", kill=True)
        derived(tenant)
        assert device.wait_for("memory.derived") == [before, "memory.derived"]
        assert poll(tenant.token())[0] == receiver.wait(2) == device.changes

        own.start("kafka")
        api.deployment.ingested([event(tenant.name, event_id="after")])
        assert device.wait_for("after") == [before, "memory.derived", "after"]
        assert receiver.wait(3) == device.changes
        eventually(lambda: len(handled) >= 3)
        subscriber.stop()
        subscribing.join()
        assert [change.version for change in handled] == [1, 2, 3]


def test_a_stream_ends_when_the_policy_changes_or_does_not_answer(api, tenant, connect, receive, tmp_path):
    switch = receive()  # The policy asks it, and allows only while it answers 200.
    rules = shutil.copytree(files("lorelog_server") / "policy", tmp_path / "policy") / "lorelog.rego"
    asking = f'http.send({{"method": "post", "url": "{switch.url}", "body": {{}}}}).status_code == 200'
    rules.write_text(rules.read_text().replace("\tallowed\n}", f"\tallowed\n\t{asking}\n}}", 1))
    with private_servers("opa", policy=rules.parent) as own:
        # Every decision is too old at once, so each delivery needs a new one.
        replica = Api(api.deployment, opa_url=own.variables["LORELOG_OPA_URL"], stream_decision_age=0.001)
        token = tenant.token().on(replica)
        busy, quiet = connect(token), connect(tenant.token("li_nan").on(replica))
        allowed = tenant.store({})
        busy.wait(1)

        switch.answer = lambda _: (403,)
        tenant.store({})
        busy.wait_ended(), quiet.wait_ended()
        assert names(busy.changes) == allowed
        assert token.call("GET", "/v1/changes/stream").status_code == 403

        switch.answer = lambda _: (200,)
        device = connect(token)
        own.stop("opa", kill=True)
        device.wait_ended()
        assert token.call("GET", "/v1/changes/stream").status_code == 503
        replica.role.kill()


def test_a_lost_database_connection_loses_no_change(api, tenant, connect):
    token = tenant.token()
    device = connect(token)
    ids = tenant.store({})
    device.wait(1)

    api.deployment.rows(
        "select pg_terminate_backend(pid) from pg_stat_activity"
        " where datname = current_database() and query ~ 'moved_heads|read_changes' and pid <> pg_backend_pid()",
        superuser=True,
    )
    device.wait_ended()
    eventually(lambda: all(token.call("GET", "/v1/changes").is_success for _ in range(20)))
    ids += tenant.store({})

    assert names(device.changes) + connect(token, device.cursor).wait_for(ids[-1]) == ids


def test_webhook_progress_survives_a_crash_and_lost_connections(deploy, receive):
    api = Api(deploy(vectors=False, **SETTINGS), "ingest")
    tenant, receiver = api.tenant(), receive(lambda _: (200,) if len(receiver.accepted) < 3 else (429,))
    tenant.admin.post("/v1/webhooks", url=receiver.url)
    ids = tenant.store(*[{}] * 6)
    notify = api.deployment.start("notify")
    eventually(lambda: len(receiver.requests) > 3)

    notify.kill()
    receiver.answer = lambda _: (200,)
    notify = api.deployment.start("notify")
    assert names(receiver.wait(6)) == ids

    eventually(lambda: not api.deployment.value("select count(*) from webhook_deliveries where state = 'pending'"))
    api.deployment.rows(
        "select pg_terminate_backend(pid) from pg_stat_activity"
        " where datname = current_database() and application_name = 'lorelog webhooks'",
        superuser=True,
    )
    ids += tenant.store({})
    assert names(receiver.wait(7)) == ids
    notify.assert_alive()
