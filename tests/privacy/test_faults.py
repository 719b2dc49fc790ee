import json
import subprocess
import sys

import pytest

from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_sinks.privacy.erasure import begin_erasure
from tests.privacy.samples import event_ids, note, unique
from tests.support.api import Api
from tests.support.deployment import ROOT, deployment, event
from tests.support.scan import count_vectors, tenant_number, traces_of
from tests.support.servers import private_servers
from tests.support.waiting import eventually


def finished(admin, receipt):
    def check():
        [found] = admin.get("/v1/erasures", receipt_id=receipt["receipt_id"])["items"]
        return found["status"] == "done" and found

    return eventually(check, pause=0.3)


@pytest.mark.parametrize("finisher", ["command", "api"])
def test_an_erasure_goes_on_after_a_crash(deploy, finisher):
    running, marker = deploy(vectors=False), unique("marker")
    tenant, ingest = running.tenant(), running.start("ingest")
    running.ingested([event(tenant, **note(marker, marker)) for _ in range(5200)])
    ingest.stop()

    command = sys.executable, "-m", "tests.privacy.crashing", "erase", "--tenant", tenant, "--user", marker
    crashed = subprocess.run(command, env=running.environment(), cwd=ROOT, capture_output=True)
    assert crashed.returncode == -9, crashed.stderr
    assert running.value("select count(*) from user_actions") == 200
    assert running.value("select count(digest) from ledger") == 200
    assert "erasures" not in traces_of(running, marker)

    if finisher == "command":
        receipt = running.cli_json("erase", "--receipt", running.value("select id from erasures"))
        assert receipt["status"] == "done"
    else:
        for replica in [running.start("api", wait=False) for _ in range(2)]:
            eventually(replica.is_ready)
        eventually(lambda: running.value("select finished_at from erasures"))
    assert running.value("select events from erasures") == 5200
    assert traces_of(running, marker) == set()
    assert [change["user_id"] for change in running.changes() if change["type"] == "memory.erased"] == [marker]


def test_what_still_waits_in_kafka_is_erased_too(deploy):
    running, marker = deploy(vectors=False), unique("marker")
    tenant = running.tenant()
    strangers = json.dumps(event(tenant, **note())).encode()[:-1]
    theirs = event(tenant, **note(marker, marker))
    running.publish([theirs, theirs | {"amount": "bad"}, json.dumps(theirs).encode()[:-1], strangers])

    async def erase():
        async with running.database.writer() as db:
            owner = await require_tenant(db, tenant)
        await begin_erasure(running.database, (await load_installation(running.database)).hasher, owner, marker, "er_1")

    running.call(erase())
    running.start("ingest", "api")
    running.ingested()
    eventually(lambda: not running.value("select count(*) from dead_letters where not screened"))
    assert [bytes(record) for (record,) in running.rows("select record from dead_letters")] == [strangers]
    assert traces_of(running, marker) == set()


def test_the_receipt_says_what_an_outage_holds_up(servers):
    with (
        private_servers(("weaviate", "redis", "kafka")) as own,
        deployment(servers, other=own.variables, api_wait_timeout=90, opa_timeout=30, erasure_wait=200) as running,
    ):
        tenant, marker = Api(running, "ingest", "notify").tenant(), unique("marker")
        tenant.store(note(marker, marker), note(event_id="kept"))
        running.flush()

        for server in "weaviate", "redis", "kafka":
            own.stop(server, kill=True)
        receipt = tenant.admin.post("/v1/erase", user_id=marker)
        assert (receipt["status"], receipt["finished_at"]) == ("pending", None)
        assert receipt["pending"] == ["vectors", "caches", "journal", "notifications"]
        assert (event_ids(tenant.admin, marker), event_ids(tenant.admin, "li_na")) == ([], ["kept"])

        for server in "weaviate", "redis", "kafka":
            own.start(server)
        assert finished(tenant.admin, receipt)["events"] == 1
        assert count_vectors(running, tenant_number(running, tenant.name)) == 1
        assert traces_of(running, marker) == set()
        assert any(b'"erased"' in entry.value() for entry in running.kafka.messages(running.settings.journal_topic))
