"""What is forgotten, unlinked or erased leaves the profile, the cache and the traces."""

import json
from datetime import UTC, datetime
from uuid import uuid4

from lorelog_sinks.postgres.filters import EVERYTHING
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_sinks.postgres.traces import Steps, StoredTrace, save_trace
from tests.answers.profiles import cached, now, profile, sets
from tests.support.api import ok


def note(text, **fields):
    return {"action_type": "note", "text": text, "timestamp": now(), **fields}


def recall(tenant, query, user="li_na"):
    return tenant.admin.post("/v1/recall", user_id=user, query=query)


def stored_traces(tenant):
    sql = "select traces::text from traces join tenants on tenants.id = tenant where name = $1"
    return [row[0] for row in tenant.api.deployment.rows(sql, tenant.name)]


def test_a_forgotten_note_leaves_cache_and_trace(tenant):
    secret, kept = tenant.store(note("allergic to peanuts"), note("likes roasted peanuts less than tea"))
    answer = recall(tenant, "allergic to peanuts")
    assert secret in [item["event_id"] for item in answer["items"]]
    assert cached(tenant)
    tenant.token().post("/v1/forget", event_id=secret)
    assert cached(tenant) == {}
    [trace] = tenant.token().get("/v1/traces")["items"]
    assert (trace["query"], trace["withheld"]) == (None, 1)
    assert [candidate["event_id"] for candidate in trace["candidates"]] == [kept]
    assert "allergic" not in json.dumps([stored_traces(tenant), profile(tenant.admin), recall(tenant, "peanuts")])


def test_linked_ids_share_answers_until_they_are_unlinked(tenant):
    one, other = "wechat:w1", "feishu:f1"
    tenant.store(sets(now(), alias="Lina") | {"user_id": one}, note("green tea", user_id=other))
    for n, user in enumerate([one, other] * 2, 1):
        tenant.store({"user_id": user, "amount": n, "timestamp": now(days=-n)})
    assert profile(tenant.admin, other)["alias"] is None
    tenant.admin.post("/v1/identities/link", user_id=one, other_id=other)
    assert profile(tenant.admin, other) == profile(tenant.admin, one)
    assert profile(tenant.admin, other)["alias"] == "Lina"
    assert tenant.admin.post("/v1/aggregate", user_id=one, action_type="view", last=3)["items"][0]["sum"] == "6"
    assert "green tea" in recall(tenant, "green tea", one)["context"]

    tenant.admin.post("/v1/identities/unlink", user_id=one, other_id=other)
    assert cached(tenant) == {}
    assert profile(tenant.admin, other)["alias"] is None
    assert "green tea" not in json.dumps([tenant.admin.get("/v1/traces", user_id=one), profile(tenant.admin, one)])


def test_erasure_takes_cache_and_traces_and_a_late_trace_is_not_kept(tenant):
    deployment = tenant.api.deployment

    async def person():
        async with deployment.database.writer() as db:
            return await find_person(db, (await require_tenant(db, tenant.name)).id, "li_na")

    async def save_late():
        steps = Steps(language="en", max_tokens=1, tokens=0, found=False, degraded=False, milliseconds=1, steps=[])
        async with deployment.database.writer() as db:
            trace = StoredTrace(uuid4(), datetime.now(UTC), "peanuts", steps)
            return await save_trace(db, before, "li_na", EVERYTHING, trace)

    tenant.store(note("allergic to peanuts"), sets(now(), alias="Lina"))
    recall(tenant, "peanuts")
    before = deployment.call(person())
    assert deployment.call(save_late())
    assert cached(tenant)
    tenant.admin.post("/v1/erase", user_id="li_na")
    assert not deployment.call(save_late())
    assert (cached(tenant), stored_traces(tenant)) == ({}, [])
    assert not any(profile(tenant.admin).values())


def test_forgetting_a_document_spares_its_namesake(tenant):
    token = tenant.token()
    gone, kept = (
        ok(token.request("POST", "/v1/documents", params={"filename": "a.txt"}, content=text))["document_id"]
        for text in ("Hotels may cost 600 yuan. " * 60, "Hotels may cost 800 yuan.")
    )
    assert tenant.token("wang").call("DELETE", "/v1/documents", document_id=gone).status_code == 404
    assert token.delete("/v1/documents", document_id=gone)["forgotten"] == 4
    assert [document["document_id"] for document in token.get("/v1/documents")["items"]] == [kept]
    assert token.call("GET", "/v1/documents/passages", document_id=gone).status_code == 404
    assert [item["target_id"] for item in recall(tenant, "What may hotels cost?")["items"]] == [kept]
