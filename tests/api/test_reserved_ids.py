"""Users and agents can neither take nor probe an event id with a reserved prefix."""

import pytest

from tests.privacy.samples import note


def answers(items):
    return [(item["status"], item["reason"]) for item in items]


def reserve(tenant, *options):
    return tenant.api.deployment.cli_json("tenant", "reserve", tenant.name, *options)["reserved_prefixes"]


def test_a_user_cannot_take_the_id_of_a_business_action(api, tenant):
    assert reserve(tenant, "--prefix", "approval-", "--prefix", "审批%") == ["approval-", "business:", "审批%"]
    ids = ["approval-1002", "business:1003", "审批%1"]
    for writer in tenant.token(), tenant.key("agent"):
        items = writer.write(*(note(event_id=name) for name in ids))
        assert {(status, "reserved" in reason) for status, reason in answers(items)} == {("rejected", True)}
    real = [{"event_id": name, "action_type": "approval", "amount": 100} for name in ids]
    items = tenant.key("producer").write(*real, note(event_id="approval-1002-remark"))
    assert answers(items) == [("stored", None)] * 4
    assert tenant.admin.post("/v1/aggregate", action_type="approval")["items"][0]["sum"] == "300"

    near = [note(event_id=name) for name in ("my-approval-1", "审批1", "审批1")]
    assert [item["status"] for item in tenant.token().write(*near)] == ["stored", "stored", "duplicate"]
    assert api.tenant().token().write(note(event_id="approval-1002"))[0]["status"] == "stored"
    assert reserve(tenant, "--release", "approval-") == ["business:", "审批%"]
    assert tenant.token().write(note(event_id="approval-1"))[0]["status"] == "stored"


def test_no_answer_shows_whether_a_reserved_id_is_taken(tenant):
    secret = {"user_id": "wang", "scope": "hr", "action_type": "dismissal"}
    tenant.store(secret | {"event_id": "business:kept"}, secret | {"event_id": "business:gone"})
    tenant.admin.post("/v1/forget", user_id="wang", event_id="business:gone")
    ids = ["business:kept", "business:gone", "business:free"]
    for asker in tenant.token(), tenant.key("agent"):
        assert len(set(answers(asker.write(*(note(event_id=name) for name in ids))))) == 1
        assert {asker.call("GET", "/v1/events", event_id=name).status_code for name in ids} == {404}
    assert tenant.key("producer", "hr").get("/v1/events", event_id="business:gone")["status"] == "erased"


@pytest.mark.parametrize("prefix", ["", "7", "doc_"])
def test_a_prefix_that_would_catch_ordinary_writes_is_refused(tenant, prefix):
    refused = tenant.api.deployment.cli("tenant", "reserve", tenant.name, "--prefix", prefix, check=False)
    assert (refused.returncode > 0, "Traceback" in refused.stderr) == (True, False)
    assert reserve(tenant) == ["business:"]
