"""What users and agents may write must not hide, destroy or overrule a business action."""

import json

import pytest

from tests.privacy.samples import note, now
from tests.support.deployment import event

APPROVAL = {"event_id": "po-7", "action_type": "approval", "target_id": "PO-7", "status": "rejected"}


def letters(tenant):
    records = [json.loads(letter["record"]) for letter in tenant.admin.get("/v1/dead-letters")["items"]]
    return sorted((record["user_id"], record["action_type"]) for record in records)


def test_forgetting_a_note_keeps_the_other_events_that_met_its_id(api, tenant):
    user = tenant.token()
    user.write(note(event_id="po-7"), note(text="once more", event_id="po-7"))
    tenant.admin.write(APPROVAL, note("wang", event_id="po-7"))
    api.deployment.ingested([event(tenant.name, **APPROVAL, amount="much")])
    assert user.post("/v1/forget", event_id="po-7")["receipt"]["dead_letters"] == 1
    assert letters(tenant) == [("li_na", "approval"), ("li_na", "approval"), ("wang", "note")]


@pytest.mark.parametrize(("path", "fields"), [("/v1/forget", {"event_id": "po-7"}), ("/v1/erase", {})])
def test_a_note_that_is_gone_does_not_swallow_a_business_action_with_its_id(tenant, path, fields):
    tenant.token("wang").write(taker := note("wang", event_id="po-7"))
    tenant.admin.post(path, user_id="wang", **fields)
    items = tenant.admin.write(taker, APPROVAL | {"timestamp": now()})
    assert [item["status"] for item in items] == ["erased", "conflict"]
    assert tenant.admin.post("/v1/dead-letters/replay", all=True)["dead_letter"] == 1
    assert letters(tenant) == [("li_na", "approval")]
    assert tenant.key("producer").get("/v1/events", event_id="po-7")["conflicts"] == 1


def test_a_forgotten_business_action_stays_out(tenant):
    tenant.admin.write(APPROVAL)
    tenant.admin.write(APPROVAL | {"user_id": "wang"})  # Sent together, two users' events could come in either order.
    tenant.admin.post("/v1/forget", user_id="li_na", event_id="po-7")
    assert tenant.admin.write(APPROVAL)[0]["status"] == "erased"
    assert letters(tenant) == []


def test_a_note_does_not_set_the_status_of_a_target(tenant):
    tenant.store(APPROVAL)
    tenant.token("wang").write(note("wang", target_id="PO-7", status="approved", timestamp=now()))
    target = tenant.admin.get("/v1/targets", target_id="PO-7")
    assert (target["status"], len(target["items"])) == ("rejected", 2)
