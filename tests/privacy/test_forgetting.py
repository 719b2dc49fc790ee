import json
from datetime import UTC, datetime, timedelta

from tests.privacy.samples import event_ids, note, now, preference, replay_from_the_start, unique
from tests.support.deployment import event
from tests.support.scan import count_vectors, tenant_number, traces_of
from tests.support.waiting import eventually


def test_a_forgotten_memory_is_nowhere_and_does_not_come_back(api, tenant):
    deployment, marker, user = api.deployment, unique("marker"), tenant.token()
    secret = note(text=f"my allergy is {marker}", event_id="n1")
    tenant.store(secret, note(event_id="n2"), preference("li_na", marker, event_id="p1"))
    assert tenant.admin.write(secret | {"text": f"{marker} again"})[0]["status"] == "conflict"
    deployment.flush()
    assert marker in user.post("/v1/recall", query=f"allergy {marker}")["context"]
    assert {"user_actions", "dead_letters", "traces"} <= traces_of(deployment, marker)

    answer = user.post("/v1/forget", event_id=["n1", "p1"])
    assert (answer["forgotten"], answer["receipt"]["status"], answer["receipt"]["dead_letters"]) == (2, "done", 1)
    assert count_vectors(deployment, number := tenant_number(deployment, tenant.name)) == 1
    assert deployment.value("select actions from users where tenant = $1", number) == 1
    assert deployment.value("select count(digest) from ledger where tenant = $1", number) == 1
    assert user.get("/v1/preferences")["items"] == []
    told = [c["event_id"] for c in deployment.changes(tenant.name) if c["type"] == "memory.forgotten"]
    assert sorted(told) == ["n1", "p1"]

    assert user.post("/v1/forget", event_id="n1") == {"forgotten": 0, "receipt": None}
    assert tenant.admin.write(secret)[0]["status"] == "erased"
    replay_from_the_start(deployment)
    assert event_ids(user, "li_na") == ["n2"]
    assert traces_of(deployment, marker) == set()


def test_who_may_forget_what(tenant):
    stored = tenant.store(
        {"event_id": "approval", "action_type": "approval"},
        note(event_id="own"),
        note(event_id="sales", scope="sales"),
        note("wang", event_id="foreign"),
    )
    agent = tenant.key("agent")

    def status(credential, event_id, **fields):
        return credential.call("POST", "/v1/forget", user_id="li_na", event_id=event_id, **fields).status_code

    assert status(tenant.token(), "approval") == status(agent, ["own", "approval"]) == 403
    assert status(agent, "sales") == status(agent, "foreign") == status(agent, ["own", "unknown"]) == 404
    assert status(agent, None) == status(agent, "own", target_id="t") == 400
    assert event_ids(tenant.admin, "li_na") == sorted(stored[:3])
    assert status(tenant.admin, "approval") == 200
    assert event_ids(tenant.admin, "li_na") == ["own", "sales"]


def test_a_target_is_forgotten_whole(api, tenant):
    api.deployment.ingested([event(tenant.name, target_id="big") for _ in range(4500)])
    kept = tenant.store(note(target_id="big"), {"target_id": "other"})
    assert tenant.admin.post("/v1/forget", user_id="li_na", target_id="big", action_type="view")["forgotten"] == 4500
    assert event_ids(tenant.admin, "li_na") == sorted(kept)
    versions = [change["version"] for change in api.deployment.changes(tenant.name)]
    assert versions == list(range(1, 9003))


def test_a_document_is_forgotten_with_its_passages(api, tenant):
    marker = unique("marker")
    tenant.store(*(note(text=f"{marker} {n}", target_id="doc_1") for n in range(3)), note("wang", target_id="doc_1"))
    assert tenant.token().post("/v1/forget", target_id="doc_1")["forgotten"] == 3
    assert traces_of(api.deployment, marker) == set()
    assert len(event_ids(tenant.admin, "wang")) == 1


def test_retention_forgets_old_events_of_one_tenant(api, tenant):
    deployment, other, name = api.deployment, api.tenant(), ("--tenant", tenant.name)
    old = (datetime.now(UTC) - timedelta(days=31)).isoformat()
    expiring = note(timestamp=old, event_id="old")
    tenant.store(expiring, note("wang", timestamp=old), {"timestamp": old, "event_id": "view"})
    tenant.store(note(timestamp=now(), event_id="young"))
    other.store(expiring)
    deployment.flush()

    assert deployment.cli_json("retention", "set", *name, "--days", 30, "--dry-run")["events"] == 3
    assert tenant.name not in json.dumps(deployment.cli_json("retention", "list"))
    assert deployment.cli_json("retention", "set", *name, "--days", 30, "--action-type", "note")["events"] == 2
    assert deployment.cli_json("retention", "run", *name, "--dry-run")["items"][0]["events"] == 2
    assert event_ids(tenant.admin, "li_na") == ["old", "view", "young"]

    assert deployment.cli_json("retention", "run", *name)["items"][0]["events"] == 2
    assert (event_ids(tenant.admin, "li_na"), event_ids(tenant.admin, "wang")) == (["view", "young"], [])
    assert count_vectors(deployment, tenant_number(deployment, tenant.name)) == 1
    assert tenant.admin.write(expiring)[0]["status"] == "erased"
    assert event_ids(other.admin, "li_na") == ["old"]
    assert deployment.cli_json("retention", "clear", *name) == {"cleared": True}


def test_the_api_role_applies_a_policy_that_is_due(api, tenant):
    deployment = api.deployment
    tenant.store({"timestamp": "2020-01-01"}, {"timestamp": now(), "event_id": "young"})
    deployment.rows("insert into retention (tenant, days) values ($1, 30)", tenant_number(deployment, tenant.name))
    eventually(lambda: event_ids(tenant.admin, "li_na") == ["young"])
