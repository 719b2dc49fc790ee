import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import redis

from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.privacy.purge import tables_with
from lorelog_sinks.vectors.interface import Key
from lorelog_streams.indexer import Indexer
from tests.privacy.samples import event_ids, note, now, preference, replay_from_the_start, unique
from tests.support.api import Api
from tests.support.deployment import deployment, event
from tests.support.scan import TABLES, count_vectors, tables_where, tenant_number, traces_of, uids_of
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def own(servers):
    """Apart from the shared API, because these tests replay the topic and make a whole database's scan."""
    with deployment(servers, api_wait_timeout=90, opa_timeout=30, erasure_wait=200, redis_timeout=30) as made:
        yield Api(made, "ingest", "notify", "derive")


def cached_profiles(deployment, number):
    name = deployment.value("select name from installation")
    with redis.from_url(deployment.settings.redis_url) as cache:
        return len(cache.keys(f"*{name}:profile:{number}:*"))


def letters(deployment):
    return {bytes(record) for (record,) in deployment.rows("select record from dead_letters")}


def test_no_table_is_out_of_reach(own):
    async def swept():
        async with own.deployment.database.writer() as db:
            return await tables_with(db, "tenant")

    tables = {table: columns for table, columns in own.deployment.rows(TABLES) if not table.startswith("vectors_")}
    by_tenant = {table for table, columns in tables.items() if "tenant" in columns or "uid" in columns}
    assert by_tenant - set(own.deployment.call(swept())) == {"users", "ledger", "memory_audit_log", "erasures"}


def test_a_large_person_leaves_no_trace_even_after_a_replay(own):
    deployment, tenant, twin = own.deployment, own.tenant(), own.tenant()
    marker, user, alias = unique("marker"), unique("wechat:"), unique("飞书:")
    admins, number = [tenant.admin, tenant.admin.on(replica := Api(deployment))], tenant_number(deployment, tenant.name)
    tenant.admin.post("/v1/identities/link", user_id=user, other_id=alias)
    deployment.ingested([event(tenant.name, **note(user, f"{marker} {n % 3}")) for n in range(10_050)])
    tenant.store(preference(alias, marker), {"user_id": user, "action_type": "profile", "metadata": {"alias": marker}})
    kept = tenant.store(note("li_na"))
    broken = json.dumps(event(tenant.name, **note(alias, marker))).encode()[:-1]
    strangers = json.dumps(event(tenant.name, **note("li_na"))).encode()[:-1]
    deployment.ingested([event(tenant.name, user_id=user, amount=marker), broken, strangers])
    deployment.flush()
    tenant.store(note(user, f"{marker} is not embedded yet", timestamp=now()))
    eventually(lambda: "beliefs" in traces_of(deployment, marker), pause=1)
    for admin in admins:
        assert admin.get("/v1/profile", user_id=user)["alias"] == marker
        assert marker in admin.post("/v1/recall", user_id=user, query=marker)["context"]
    uids = uids_of(deployment, tenant.name, user, alias)
    assert (count_vectors(deployment, number), cached_profiles(deployment, number)) == (10_051, 1)

    receipt = tenant.admin.post("/v1/erase", user_id=alias)
    assert (receipt["status"], receipt["pending"]) == ("done", [])
    assert (receipt["identities"], receipt["events"], receipt["dead_letters"]) == (2, 10_053, 2)
    assert all(word in " ".join(receipt["remains"]) for word in ("Kafka", "disk", "Backups", "Mentions"))
    assert tenant.admin.get("/v1/erasures", receipt_id=receipt["receipt_id"])["items"] == [receipt]
    assert twin.admin.get("/v1/erasures", receipt_id=receipt["receipt_id"])["items"] == []

    for _ in range(2):
        assert traces_of(deployment, marker, user, alias) == set()
        assert tables_where(deployment, "uid", uids) == set()
        assert (count_vectors(deployment, number), cached_profiles(deployment, number)) == (1, 0)
        assert deployment.value("select count(digest) from ledger where tenant = $1", number) == 1
        replay_from_the_start(deployment)
        deployment.flush()
    for admin in admins:
        assert marker not in json.dumps(admin.get("/v1/profile", user_id=user))
        assert admin.post("/v1/search", user_id=user, query=marker)["items"] == []
    replica.role.stop()
    assert event_ids(tenant.admin, "li_na") == kept
    assert strangers in letters(deployment)
    assert {c["user_id"] for c in deployment.changes(tenant.name) if c["type"] == "memory.erased"} == {user, alias}


def test_equal_ids_of_another_tenant_stay_and_new_events_start_afresh(own):
    tenant, twin = own.tenant(), own.tenant()
    for each in tenant, twin:
        each.store(note(event_id="same"), note("li_nan", event_id="near"))
    tenant.admin.post("/v1/identities/link", user_id="li_na", other_id="feishu:f1")
    assert tenant.admin.post("/v1/erase", user_id="li_na")["events"] == 1
    assert (event_ids(twin.admin, "li_na"), event_ids(tenant.admin, "li_nan")) == (["same"], ["near"])

    again = note(event_id="same", timestamp=now()), note(), note(event_id="new", timestamp=now())
    assert [item["status"] for item in tenant.admin.write(*again)] == ["erased", "erased", "stored"]
    assert (event_ids(tenant.admin, "li_na"), event_ids(tenant.admin, "feishu:f1")) == (["new"], [])


def test_an_embedding_in_flight_does_not_outlive_the_erasure(own):
    deployment, tenant = own.deployment, own.tenant()
    deployment.flush()
    tenant.store(note())
    embedding, go_on = threading.Event(), threading.Event()

    async def index():
        async with Indexes(deployment.settings, await load_installation(deployment.database)) as indexes:
            encoder = await indexes.configured_encoder()
            encode = encoder.encode
            encoder.encode = lambda texts: (embedding.set(), go_on.wait(), encode(texts))[-1]
            return await Indexer(deployment.settings, deployment.database, indexes).drain()

    def waiting():
        return [receipt for receipt in admin.get("/v1/erasures")["items"] if "dead_letters" not in receipt["pending"]]

    admin = tenant.admin
    with ThreadPoolExecutor() as pool:
        try:
            indexed = pool.submit(deployment.call, index())
            assert embedding.wait(120)
            erased = pool.submit(admin.post, "/v1/erase", user_id="li_na")
            assert "vectors" in eventually(waiting)[0]["pending"]
        finally:
            go_on.set()
        assert (indexed.result(), erased.result()["status"]) == (1, "done")
    assert count_vectors(deployment, number := tenant_number(deployment, tenant.name)) == 0
    assert tables_where(deployment, "tenant", [number]) == {"api_keys", "ledger", "erasures", "memory_audit_log"}


def test_the_last_sweep_takes_a_write_that_came_late(own):
    deployment, tenant = own.deployment, own.tenant()
    tenant.store(note())
    [uid], number = uids_of(deployment, tenant.name, "li_na"), tenant_number(deployment, tenant.name)
    receipt = tenant.admin.post("/v1/erase", user_id="li_na")

    async def write_late():
        async with deployment.database.writer() as db:
            generation = await require_generation(db)
        async with Indexes(deployment.settings, await load_installation(deployment.database)) as indexes:
            await indexes.store(generation).write(number, [Key(uid, 1)], np.eye(1, generation.dimensions, dtype="f4"))

    deployment.call(write_late())
    assert count_vectors(deployment, number) == 1
    deployment.rows("update erasures set due_at = now() where tenant = $1", number)
    eventually(lambda: deployment.value("select due_at is null from erasures where tenant = $1", number))
    assert count_vectors(deployment, number) == 0
    assert tenant.admin.get("/v1/erasures")["items"] == [receipt]


def test_a_tenant_is_erased_and_its_name_is_free_again(own):
    deployment, tenant, twin, marker = own.deployment, own.tenant(), own.tenant(), unique("marker")
    number, token, kept = tenant_number(deployment, tenant.name), tenant.token(), twin.store(note())
    old = [event(tenant.name, **note(f"{marker}-{n}", marker)) for n in range(600)]
    deployment.ingested([*old, event(tenant.name, amount=marker), json.dumps(old[0]).encode()[:-1]])
    tenant.store(preference("li_na", marker, timestamp=now()))
    token.get("/v1/profile")
    deployment.flush()

    assert tenant.admin.call("POST", "/v1/erase/tenant", confirm=twin.name).status_code == 400
    assert tenant.admin.call("POST", "/v1/erase").status_code == 400
    for refused in (), ("--user", ""), ("--confirm", twin.name):
        assert deployment.cli("erase", "--tenant", tenant.name, *refused, stdin="", check=False).returncode
    assert (count_vectors(deployment, number), cached_profiles(deployment, number)) == (600, 1)

    receipt = tenant.admin.post("/v1/erase/tenant", confirm=tenant.name)
    assert (receipt["status"], receipt["identities"], receipt["events"], receipt["dead_letters"]) == (
        "done",
        601,
        601,
        2,
    )
    assert tenant.admin.call("GET", "/v1/me").status_code == token.call("GET", "/v1/me").status_code == 401
    assert deployment.cli_json("erase", "--receipt", receipt["receipt_id"]) == receipt
    assert tables_where(deployment, "tenant", [number]) == {"ledger", "erasures", "memory_audit_log"}
    assert deployment.value("select count(digest) from ledger where tenant = $1", number) == 0
    assert (count_vectors(deployment, number), cached_profiles(deployment, number)) == (0, 0)

    again = own.tenant(tenant.name)
    replay_from_the_start(deployment)
    assert traces_of(deployment, marker) == set()
    assert again.store(note(event_id=old[0]["event_id"], timestamp=now())) == event_ids(again.admin, "li_na")
    assert event_ids(twin.admin, "li_na") == kept


def test_pgvector_is_covered_too(deploy):
    running = deploy(vector_store="pgvector")
    tenant = running.tenant()
    running.start("ingest")
    running.ingested([event(tenant, **note(user)) for user in ("li_na", "wang")])
    running.flush()
    number = tenant_number(running, tenant)
    assert running.cli_json("erase", "--tenant", tenant, "--user", "li_na")["status"] == "done"
    assert count_vectors(running, number) == 1
    assert running.cli_json("erase", "--tenant", tenant, "--confirm", tenant)["status"] == "done"
    assert tables_where(running, "tenant", [number]) == {"ledger", "erasures", "memory_audit_log"}
