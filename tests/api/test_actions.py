import random
from datetime import UTC, datetime, timedelta

import pytest


def ids(credential, **query):
    return [item["event_id"] for item in credential.get("/v1/actions", **query)["items"]]


def walk(credential, **query):
    found, cursor = [], {}
    while True:
        page = credential.get("/v1/actions", **query, **cursor)
        found += [item["event_id"] for item in page["items"]]
        if page["next_cursor"] is None:
            return found
        cursor = {"cursor": page["next_cursor"]}


@pytest.mark.parametrize("query", [{"user_id": "li_na"}, {}], ids=["person", "tenant"])
def test_pages_hold_each_event_once_in_an_order_that_ignores_arrival(tenant, query):
    chance = random.Random(1)
    times = [datetime(2025, 11, 1, tzinfo=UTC) + timedelta(days=20 * chance.randrange(6)) for _ in range(120)]
    events = [
        {"event_id": f"{chance.choice('aZ é')}{n}", "timestamp": at.isoformat(), "user_id": ("li_na", "phone")[n % 2]}
        for n, at in enumerate(times)
    ]
    tenant.store(*events)
    tenant.admin.post("/v1/identities/link", user_id="li_na", other_id="phone")
    expected = sorted(events, key=lambda event: (event["timestamp"], event["event_id"]), reverse=True)
    assert walk(tenant.admin, limit=7, **query) == [event["event_id"] for event in expected]


def test_similar_ids_are_different_users(tenant):
    users = ["li_na", "li_nan", "*", "li.na@example.com", "%", "null", "LI_NA", " li_na", "a+b&c=d", "李娜"]
    stored = tenant.store(*({"user_id": user} for user in users))
    for user, event_id in zip(users, stored, strict=True):
        assert ids(tenant.admin, user_id=user) == ids(tenant.token(user)) == [event_id]
    assert ids(tenant.admin, user_id="nobody") == []


@pytest.fixture(scope="module")
def filled(shared_api):
    tenant = shared_api.tenant(timezone="Asia/Shanghai", currency="CNY")
    tenant.store(
        {"event_id": "a", "timestamp": "2026-03-31T23:59:59+08:00", "amount": 9, "metadata": {"n": 1, "o": {"k": "v"}}},
        {"event_id": "b", "timestamp": "2026-04-01T00:00:00+08:00", "amount": 10, "status": "null", "target_id": "T"},
        {"event_id": "c", "timestamp": "2026-04-02", "amount": 100, "currency": "USD", "scope": "sales"},
        {"event_id": "d", "timestamp": "2026-04-03", "action_type": "approval", "session_id": "s"},
    )
    return tenant


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"amount_gte": 10}, "cb"),
        ({"amount_lte": "10.00"}, "ba"),
        ({"amount_lte": 0}, ""),
        ({"since": "2026-04-01"}, "dcb"),
        ({"until": "2026-04-01"}, "a"),
        ({"until": "2026-04-01T00:00:00Z"}, "ba"),
        ({"since": 1774972800, "until": 1774972800001}, "b"),
        ({"event_id": "c"}, "c"),
        ({"event_id": ["a", "d", "a", "x"]}, "da"),
        ({"event_id": "c", "scope": "general"}, ""),
        ({"action_type": ["approval", "other"]}, "d"),
        ({"status": "null"}, "b"),
        ({"target_id": "T"}, "b"),
        ({"target_id": "' or true --"}, ""),
        ({"scope": "sales"}, "c"),
        ({"session_id": "s"}, "d"),
        ({"currency": "usd"}, "c"),
        ({"metadata": '{"n": 1.0}'}, "a"),
        ({"metadata": '{"o": {"k": "v"}}'}, "a"),
        ({"metadata": '{"n": "\\u0000\\ud83d"}'}, ""),
    ],
    ids=str,
)
def test_filters(filled, query, expected):
    assert "".join(ids(filled.admin, user_id="li_na", **query)) == expected


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("colour=red", "colour"),
        ("tenant_id=other", "tenant_id"),
        ("limit=1001", "`limit`"),
        ("limit=0", "`limit`"),
        ("limit=1&limit=2", "more than once"),
        ("user_id=", "`user_id`"),
        ("user_id=li%00", "NUL"),
        ("user_id=%ED%A0%BD", "UTF-8"),
        ("since=soon", "`since`"),
        ("since=null", "`since`"),
        ("until=0001-01-01", "`until`"),
        ("amount_gte=NaN", "`amount_gte`"),
        ("amount_gte=null", "`amount_gte`"),
        ("amount_gte=1e999999", "`amount_gte`"),
        ("metadata=supplier", "`metadata`"),
        ("metadata=null", "`metadata`"),
        ("metadata=" + '{"a":' * 70 + "1" + "}" * 70, "nested"),
        ("cursor=AAAA", "`cursor`"),
        ("cursor=%E6%9D%8E", "`cursor`"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_parameter_is_refused_and_named(filled, query, cause):
    response = filled.admin.request("GET", f"/v1/actions?{query}")
    assert (response.status_code, cause in response.json()["detail"]) == (400, True), response.text


def test_a_cursor_serves_only_its_own_tenant(filled, tenant):
    cursor = filled.admin.get("/v1/actions", limit=1)["next_cursor"]
    assert tenant.admin.call("GET", "/v1/actions", cursor=cursor).status_code == 400


def test_the_policy_filters_before_the_limit(tenant):
    [approval] = tenant.store({"action_type": "approval", "scope": "hr", "timestamp": "2020-01-01"})
    tenant.store(*({"action_type": "approval", "scope": "sales"} for _ in range(30)), {"scope": "hr"})
    approver = tenant.key("approver", "hr")
    assert ids(approver, limit=1) == ids(approver, user_id="li_na", limit=1) == [approval]
    assert ids(tenant.key("agent", "hr").token("li_na"), scope="sales") == []


def test_an_agent_must_name_the_user(tenant):
    response = tenant.key("agent").call("GET", "/v1/actions")
    assert (response.status_code, "`user_id`" in response.json()["detail"]) == (403, True)


def test_profile_attributes_grant_nothing(tenant):
    tenant.store({"user_id": "wang", "action_type": "approval"})
    token = tenant.token("li_na")
    token.write({"action_type": "profile", "metadata": {"role": "admin", "roles": ["admin", "approver"]}})
    assert token.call("GET", "/v1/actions", user_id="wang").status_code == 403
