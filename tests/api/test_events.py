import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import ok
from tests.support.deployment import event


def statuses(items):
    return [item["status"] for item in items]


def test_a_write_is_read_back_whole(tenant):
    sent = {
        "event_id": "7c1e0f52",
        "user_id": "wechat:oX91",
        "action_type": "approval",
        "target_id": "PO-2026-001",
        "status": "approved",
        "text": "批准了机房交换机的采购",
        "session_id": "s-17",
        "scope": "procurement",
        "metadata": {"supplier": "华远科技"},
    }
    tenant.store(sent | {"amount": 128000, "timestamp": "2026-03-18T10:05:00"})
    completed = {"tenant_id": tenant.name, "timestamp": "2026-03-18T02:05:00Z", "amount": "128000", "currency": "CNY"}
    assert tenant.admin.get("/v1/actions", user_id="wechat:oX91") == {"items": [sent | completed], "next_cursor": None}


def test_each_event_of_a_batch_has_its_own_outcome(tenant):
    items = tenant.admin.write(
        {"event_id": "a", "amount": 1},
        {"event_id": "a", "amount": 1, "timestamp": "2026-03-19"},
        {"event_id": "a", "amount": 2},
        {"event_id": "b", "timestamp": "yesterday"},
        {"event_id": "c", "tenant_id": "another"},
        {"event_id": "d", "action_type": "memory.erased"},
        {"event_id": 5, "tenant_id": tenant.name},
    )
    assert statuses(items) == ["stored", "duplicate", "conflict", "rejected", "rejected", "rejected", "stored"]
    assert [item["event_id"] for item in items] == ["a", "a", "a", "b", "c", "d", "5"]
    assert "`timestamp`" in items[3]["reason"]
    assert "`tenant_id`" in items[4]["reason"]


def test_without_wait_an_event_is_accepted_and_arrives(api, tenant):
    assert statuses(tenant.admin.write({"event_id": "later"}, wait=False)) == ["accepted"]
    api.deployment.ingested()
    assert tenant.admin.get("/v1/events", event_id="later")["status"] == "stored"


def test_one_event_sent_many_times_by_http_and_kafka_is_stored_once(api, tenant):
    fields = {"event_id": "once", "amount": "100.00", "metadata": {"n": 1.0}}
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: tenant.admin.write(fields)[0], range(20)))
    api.deployment.ingested([event(tenant.name, **fields)])
    assert sorted(statuses(answers)) == ["duplicate"] * 19 + ["stored"]
    assert tenant.admin.get("/v1/events", event_id="once")["conflicts"] == 0
    assert len(tenant.admin.get("/v1/actions", user_id="li_na")["items"]) == 1


def test_nul_and_half_an_emoji_cost_a_character_of_text_but_never_change_an_id(tenant):
    events = [event(None, text="a\0b\ud83d"), event(None, user_id="li\0"), event(None, event_id="\ud83d"), 7]
    items = ok(tenant.admin.request("POST", "/v1/events?wait=true", content=json.dumps(events)))["items"]
    assert statuses(items) == ["stored", "rejected", "rejected", "rejected"]
    assert tenant.admin.get("/v1/actions")["items"][0]["text"] == "a\ufffdb\ufffd"


def test_numbers_stay_exact_and_amounts_have_no_exponent(tenant):
    start = '{"user_id": "li_na", "action_type": "pay", "timestamp": 1700000000, '
    body = f"""[{start} "event_id": "c", "amount": 1.28e5, "metadata": {{"rate": 0.1234567890123456789012345}}}},
                {start} "event_id": "b", "amount": "0.00000001"}},
                {start} "event_id": "a", "amount": 12345678901234567890.10}}]"""
    ok(tenant.admin.request("POST", "/v1/events?wait=true", content=body))
    page = tenant.admin.call("GET", "/v1/actions", user_id="li_na")
    assert [item["amount"] for item in page.json()["items"]] == ["128000", "0.00000001", "12345678901234567890.1"]
    assert '"rate":0.1234567890123456789012345' in page.text


def test_a_token_writes_personal_events_for_its_own_user_only(tenant):
    note = {"action_type": "note", "text": "我不吃香菜"}
    token = tenant.key("agent", "hr").token("li_na")
    items = token.write(
        note | {"user_id": None, "scope": "hr", "metadata": {"user_id": "wang", "tenant_id": "other"}},
        note | {"user_id": "wang", "scope": "hr"},
        note | {"scope": "sales"},
        {"action_type": "approval", "scope": "hr"},
    )
    assert statuses(items) == ["stored", "rejected", "rejected", "rejected"]
    assert [(item["user_id"], item["scope"]) for item in tenant.admin.get("/v1/actions")["items"]] == [("li_na", "hr")]


def test_the_fate_of_an_event(api, tenant):
    tenant.admin.write({"event_id": "kept", "amount": 1}, {"event_id": "kept", "amount": 2})
    api.deployment.ingested([event(tenant.name, event_id="bad", amount="much")])
    for reader in tenant.key("producer"), tenant.token("li_na"):
        kept = reader.get("/v1/events", event_id="kept")
        assert kept == {"event_id": "kept", "status": "stored", "reason": None, "conflicts": 1}
        bad = reader.get("/v1/events", event_id="bad")
        assert (bad["status"], "`amount`" in bad["reason"]) == ("rejected", True)
        assert reader.call("GET", "/v1/events", event_id="never").status_code == 404
    for stranger in tenant.token("wang"), api.tenant().admin:
        assert {stranger.call("GET", "/v1/events", event_id=name).status_code for name in ("kept", "bad")} == {404}


def test_a_large_batch(tenant):
    assert len(tenant.store(*({"user_id": f"u{number % 50}"} for number in range(10_000)))) == 10_000


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b"7", 400, "array of events"),
        (b'{"amount": NaN}', 400, "NaN"),
        (b"\xff", 400, "UTF-8"),
        (b"[" * 100_000, 400, "nested"),
        (b"[" + b"{}," * 10_000 + b"{}]", 413, "10,000 events"),
        (b"[" + b"0.5," * 2_000_000 + b"0]", 413, "1,000,000 commas"),
        (b" " * (17 << 20), 413, "16,777,216 bytes"),
    ],
    ids=range(8),
)
def test_a_bad_body_is_refused_with_its_cause(tenant, body, status, cause):
    response = tenant.admin.request("POST", "/v1/events", content=body)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_the_fate_of_an_erased_event(tenant):
    [event_id] = tenant.store({})
    tenant.admin.post("/v1/erase", user_id="li_na")
    assert tenant.admin.get("/v1/events", event_id=event_id)["status"] == "erased"
    assert statuses(tenant.admin.write({"event_id": event_id})) == ["erased"]


def test_a_user_sees_the_fate_of_what_they_forgot(tenant):
    [event_id] = tenant.store({"action_type": "note", "text": "我不吃香菜", "scope": "hr"})
    tenant.token().post("/v1/forget", event_id=event_id)
    assert tenant.token().get("/v1/events", event_id=event_id)["status"] == "erased"
    for stranger in tenant.token("wang"), tenant.token(scopes=["sales"]):
        assert stranger.call("GET", "/v1/events", event_id=event_id).status_code == 404
