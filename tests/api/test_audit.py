from concurrent.futures import ThreadPoolExecutor

import pytest

from lorelog_schemas.errors import Halt
from tests.support.oidc import Issuer


def records(tenant, **query):
    return tenant.admin.get("/v1/audit", **query)["items"]


def test_reads_changes_and_refusals_are_recorded(tenant):
    agent = tenant.key("agent")
    agent.write({"action_type": "note", "text": "first"}, {"action_type": "note", "text": "second"})
    agent.write({"user_id": "wang", "action_type": "note", "text": "third"})
    agent.write({"action_type": "approval"})
    agent.token("li_na").get("/v1/actions")
    agent.token("wang").call("GET", "/v1/actions", user_id="li_na")
    told = [
        (record["action"], record["outcome"], record["actor"], record["user_ids"], record["count"])
        for record in records(tenant, user_id="li_na", credential=agent.key_id)
    ]
    assert told[::-1] == [
        ("write", "allowed", None, ["li_na"], 2),
        ("write", "refused", None, ["li_na"], 1),
        ("tokens", "allowed", None, ["li_na"], None),
        ("read", "allowed", "li_na", ["li_na"], None),
        ("read", "refused", "wang", ["li_na"], None),
    ]
    assert [record["action"] for record in records(tenant, actor="wang", outcome="refused")] == ["read"]
    assert records(tenant, until="2020-01-01") == records(tenant, user_id="nobody") == []


def test_the_log_holds_no_content_and_no_external_id(api, tenant):
    issuer = Issuer()
    issuer.serve(tenant)
    tenant.store({"user_id": "secret-user", "event_id": "secret-id", "text": "secret-text", "scope": "secret-scope"})
    tenant.token("secret-user").get("/v1/actions", target_id="secret-target")
    issuer.login(tenant, "secret-stranger").call("GET", "/v1/actions", user_id="secret-user")
    tenant.admin.call("DELETE", "/v1/keys", key_id="secret-key")
    assert "secret" not in api.deployment.value("select string_agg(log::text, '') from memory_audit_log log")
    assert "secret" not in api.role.log
    assert [record["outcome"] for record in records(tenant, actor="secret-stranger")] == ["refused"]


def test_each_of_many_concurrent_reads_is_recorded_by_the_time_it_returns(tenant):
    reader = tenant.key("agent")
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: reader.get("/v1/actions", user_id="li_na"), range(100)))
    seen, cursor = 0, {}
    while cursor.get("cursor", True):
        page = tenant.admin.get("/v1/audit", action="read", limit=7, **cursor)
        seen, cursor = seen + len(page["items"]), {"cursor": page["next_cursor"]}
    assert seen == 100


def test_the_use_of_a_revoked_key_is_recorded(tenant):
    key = tenant.key("agent")
    tenant.admin.delete("/v1/keys", key_id=key.key_id)
    key.call("GET", "/v1/me")
    [record] = records(tenant, credential=key.key_id)
    assert (record["action"], record["outcome"]) == ("authenticate", "refused")


def test_the_service_can_only_append(api, tenant):
    records(tenant)
    partition = api.deployment.value("select tableoid::regclass::text from memory_audit_log limit 1")
    for table in "memory_audit_log", partition:
        for statement in "update {} set allowed = true", "delete from {}", "truncate {}":
            with pytest.raises(Halt, match="permission denied"):
                api.deployment.rows(statement.format(table))


def test_records_outlive_an_erasure_but_no_longer_name_the_person(tenant):
    tenant.store({})
    tenant.token("li_na").get("/v1/actions")
    tenant.admin.post("/v1/erase", user_id="li_na")
    left = records(tenant)
    assert {"write", "read", "erase"} <= {record["action"] for record in left}
    assert "li_na" not in str(left)


def test_a_list_across_the_tenant_is_recorded_for_those_whom_it_showed(tenant):
    tenant.store(*({"user_id": user, "action_type": "approval", "target_id": f"PO-{user}"} for user in ("li", "wang")))
    tenant.store({"user_id": "zhao"})
    approver = tenant.key("approver")
    approver.get("/v1/actions")
    approver.get("/v1/targets", target_id="PO-wang")
    approver.call("GET", "/v1/actions", cursor="wrong")
    told = [(record["action"], record["user_ids"]) for record in records(tenant, credential=approver.key_id)]
    assert told[::-1] == [("read", ["li", "wang"]), ("targets", ["wang"]), ("read", [])]
