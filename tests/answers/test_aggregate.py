import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from lorelog_schemas.money import average


def approval(amount=None, at="2026-03-18T10:05:00", **fields):
    return {"action_type": "approval", "amount": amount, "timestamp": at, **fields}


def totals(credential, *names, **fields):
    items = credential.post("/v1/aggregate", **{"user_id": "li_na"} | fields)["items"]
    return [tuple(item[name] for name in names) for item in items]


def test_money_is_exact_and_currencies_stay_apart(tenant):
    large = "123456789012345678901234567890.01"
    tenant.store(*(approval("0.1") for _ in range(3)), approval(large, currency="USD"), approval("1e3", currency="usd"))
    tenant.store(approval())
    answer = tenant.admin.post("/v1/aggregate", user_id="li_na")
    assert answer["count"] == 6
    assert totals(tenant.admin, "currency", "count", "sum", "avg", "min", "max") == [
        ("CNY", 3, "0.3", "0.1", "0.1", "0.1"),
        ("USD", 2, "123456789012345678901234568890.01", "61728394506172839450617284445.005", "1000.00", large),
        (None, 1, None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("total", "count", "mean"),
    [("100", 3, "33.333333333333"), ("200", 2, "100"), ("-0.02", 3, "-0.00666666666667"), ("1", 8, "0.125")],
)
def test_an_average_is_rounded_only_if_it_must_be(total, count, mean):
    assert f"{average(Decimal(total), count):f}" == mean


def test_amounts_compare_as_numbers(tenant):
    tenant.store(approval(9), approval(10), approval(100))
    assert totals(tenant.admin, "count", "sum", amount_gte=10) == [(2, "110")]


def test_the_last_three_go_by_event_time_and_then_by_id(tenant):
    tenant.store(approval(1, "2026-05-01", event_id="z"), approval(20, "2026-03-01", event_id="b"))
    tenant.store(approval(300, "2026-04-01"), approval(4000, "2026-03-01", event_id="a"), {"timestamp": "2026-06-01"})
    assert totals(tenant.admin, "count", "sum", action_type="approval", last=3) == [(3, "321")]
    assert totals(tenant.admin, "sum", action_type="approval", last=3, user_id=None) == [("321",)]
    assert totals(tenant.admin, "sum", event_id=["a", "b", "nobody"], last=1) == [("20",)]


def test_the_grant_filters_before_the_newest_are_taken(tenant):
    tenant.store(approval(1, "2026-01-01", scope="hr"), approval(20, "2026-02-01", scope="sales"))
    tenant.store(approval(300, user_id="li_nan", scope="hr"), {"amount": 4000, "scope": "hr", "user_id": "li_nan"})
    assert totals(tenant.key("agent", "hr"), "sum", last=1) == [("1",)]
    assert totals(tenant.key("agent", "hr").token(), "count", "sum", scope="sales") == [(0, "0")]
    assert totals(tenant.key("approver", "hr", "sales"), "key", "sum", user_id=None, group_by="user_id") == [
        ("li_na", "21"),
        ("li_nan", "300"),
    ]


@pytest.mark.parametrize(("zone", "quarter"), [("Asia/Shanghai", "2026-Q2"), ("UTC", "2026-Q1")])
def test_periods_are_those_of_the_tenant(api, zone, quarter):
    tenant = api.tenant(timezone=zone)
    tenant.store(approval(1, "2026-04-01T00:30+08:00"))
    [(key, since, until)] = totals(tenant.admin, "key", "since", "until", group_by="quarter")
    assert key == quarter
    assert totals(tenant.admin, "count", since=since, until=until) == [(1,)]
    assert totals(tenant.admin, "count", since="2026-04-01") == [(1 if quarter == "2026-Q2" else 0,)]


@pytest.mark.parametrize("zone", ["America/Santiago", "CET"])
def test_groups_agree_with_a_plain_count_on_every_page(api, zone):
    tenant, chance = api.tenant(timezone=zone), random.Random(4)
    start = datetime(2025, 11, 1, tzinfo=UTC)
    events = [
        approval(str(Decimal(chance.randrange(-999, 99999)) / 100), currency=chance.choice(["CNY", "USD"]))
        | {"timestamp": (start + timedelta(hours=chance.randrange(8000))).isoformat()}
        for _ in range(400)
    ]
    tenant.store(*events)
    for unit, pattern in ("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m"), ("year", "%Y"):
        expected = defaultdict(Decimal)
        for event in events:
            local = datetime.fromisoformat(event["timestamp"]).astimezone(ZoneInfo(zone))
            expected[local.strftime(pattern), event["currency"]] += Decimal(event["amount"])
        got, cursor = [], None
        while not got or cursor:
            page = tenant.admin.post("/v1/aggregate", user_id="li_na", group_by=unit, limit=71, cursor=cursor)
            got += [((item["key"], item["currency"]), Decimal(item["sum"])) for item in page["items"]]
            cursor = page["next_cursor"]
            assert page["count"] == 400
        assert got == sorted(expected.items())


def test_grouping_by_metadata_takes_its_name_as_text(tenant):
    odd = "o'k'); --{x}"
    tenant.store(approval(1, metadata={odd: "华远"}), approval(2, metadata={odd: "华远"}), approval(4))
    tenant.store(approval(8, metadata={odd: True}), approval(16, metadata={odd: ""}))
    assert totals(tenant.admin, "key", "sum", group_by=f"metadata.{odd}") == [
        ("", "16"),
        ("true", "8"),
        ("华远", "3"),
        (None, "4"),
    ]
    assert totals(tenant.admin, "sum", metadata={odd: "华远"}) == [("3",)]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"group_by": "colour"}, "group_by"),
        ({"group_by": "metadata."}, "group_by"),
        ({"amount_over": 3}, "amount_over"),
        ({"last": 0}, "last"),
        ({"since": "soon"}, "since"),
        ({"cursor": "x"}, "cursor"),
    ],
)
def test_a_bad_request_is_refused_even_for_an_unknown_user(tenant, fields, named):
    response = tenant.admin.call("POST", "/v1/aggregate", user_id="nobody", **fields)
    assert response.status_code == 400
    assert named in response.json()["detail"]


def test_an_unknown_user_has_nothing(tenant):
    tenant.store(approval(1))
    assert totals(tenant.admin, "count", "sum", "avg", user_id="*") == [(0, "0", None)]
    assert totals(tenant.admin, "count", "sum", "avg", status="rejected") == [(0, "0", None)]
    assert totals(tenant.admin, "count", user_id="*", group_by="month") == []
