import random
from datetime import UTC, datetime, timedelta

import pytest

START = datetime(2026, 3, 1, tzinfo=UTC)


def step(kind, target, hours, **fields):
    return {"action_type": kind, "target_id": target, "timestamp": at(hours), **fields}


def at(hours):
    return (START + timedelta(hours=hours)).isoformat()


def spans(credential, **fields):
    asked = {"user_id": "li_na", "from_action": "create", "to_action": "approval"} | fields
    return credential.post("/v1/insights", **asked)["items"]


def hours(credential, **fields):
    return {item["key"]: item["avg_seconds"] / 3600 for item in spans(credential, group_by="target_id", **fields)}


def test_mean_and_percentiles_whatever_the_order_of_arrival(tenant):
    tenant.store(*(step("approval", f"PO-{n}", n) for n in (1, 2, 3, 4, 10)), step("approval", "never made", 5))
    tenant.store(*(step("create", f"PO-{n}", 0) for n in (1, 2, 3, 4, 10, 11)))
    [item] = spans(tenant.admin)
    assert (item["count"], item["avg_seconds"], item["p50_seconds"]) == (5, 4 * 3600, 3 * 3600)
    assert (item["p95_seconds"], item["min_seconds"], item["max_seconds"]) == (31680, 3600, 36000)
    assert spans(tenant.admin, user_id="nobody") == []


def test_a_span_belongs_to_the_period_in_which_it_ends(tenant):
    tenant.store(step("create", "old", -2000), step("approval", "old", 5))
    tenant.store(step("create", "late", 1), step("approval", "late", 10))
    assert hours(tenant.admin, since=at(0), until=at(10)) == {"old": 2005}


def test_a_second_approval_is_no_second_span(tenant):
    tenant.store(step("create", "A", 0), step("approval", "A", 2), step("approval", "A", 9))
    tenant.store(step("approval", "B", 0, event_id="a"), step("create", "B", 0, event_id="b"))
    assert hours(tenant.admin) == {"A": 2, "B": 0}
    assert hours(tenant.admin, since=at(5)) == {}


def test_statuses_can_be_the_steps(tenant):
    tenant.store(*(step("approval", "A", n, status=status) for n, status in enumerate(["pending", "held", "approved"])))
    assert hours(tenant.admin, from_action="approval", from_status="pending", to_status="approved") == {"A": 2}


def test_another_users_start_counts_as_far_as_policy_allows(tenant):
    tenant.store(step("create", "A", 0, user_id="wang"), step("approval", "A", 3))
    tenant.store(step("create", "B", 0), step("create", "B", 4, user_id="wang"), step("approval", "B", 5))
    tenant.store(step("create", "C", 0), step("approval", "C", 1, user_id="wang"))
    assert hours(tenant.admin) == {"A": 3, "B": 5}
    assert hours(tenant.token()) == hours(tenant.key("agent")) == {"B": 5}
    assert hours(tenant.key("approver")) == {}
    assert hours(tenant.admin, user_id=None) == {"A": 3, "B": 1, "C": 1}


def test_a_trend_gives_the_change_of_the_mean(tenant):
    tenant.store(step("create", "A", 0), step("approval", "A", 4), step("create", "B", 735), step("approval", "B", 737))
    trend = [(item["key"], item["change_seconds"]) for item in spans(tenant.admin, group_by="month")]
    assert trend == [("2026-03", None), ("2026-04", -7200)]  # Hour 737 is in April only in Shanghai.


def test_any_period_agrees_with_a_walk_through_the_history(tenant):
    chance = random.Random(9)
    events = [
        (f"T{chance.randrange(25)}", chance.randrange(60), chance.choice(["create", "approval", "view"]))
        for _ in range(300)
    ]
    tenant.store(*(step(kind, target, hour) for target, hour, kind in events))
    ended, waiting = [], {}
    for target, hour, kind in sorted(events, key=lambda event: (event[1], event[2] == "approval")):
        if kind == "create":
            waiting[target] = hour
        elif kind == "approval" and target in waiting:
            ended.append((hour, hour - waiting.pop(target)))
    for since, until in (0, 60), (10, 20), (31, 45), (50, 60):
        lengths = [length * 3600 for hour, length in ended if since <= hour < until]
        [item] = spans(tenant.admin, since=at(since), until=at(until))
        assert (item["count"], item["avg_seconds"]) == (len(lengths), pytest.approx(sum(lengths) / len(lengths)))
