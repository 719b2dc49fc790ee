import random
from datetime import UTC, datetime, timedelta

import pytest

from lorelog_schemas.knowledge.wording import describe
from lorelog_sinks.knowledge import mining
from tests.derive.events import derived_scopes, mine_all
from tests.derive.histories import PLANTS, START, STYLES, habits_of, is_found, planted_history, random_history

WEDNESDAYS = [("review", START + timedelta(weeks=week, days=2, hours=13 + week % 2)) for week in range(10)]


def store(tenant, actions, **fields):
    return tenant.store(*({"action_type": kind, "timestamp": at.isoformat()} | fields for kind, at in actions))


def habits(credential, user_id="li_na"):
    return credential.get("/v1/habits", user_id=user_id)["items"]


@pytest.mark.parametrize("plant", PLANTS)
def test_planted_habits_are_found(plant):
    rng = random.Random(7)
    assert sum(is_found(planted_history(rng, plant)) for _ in range(200)) >= 190


def test_random_users_rarely_get_a_habit():
    rng = random.Random(7)
    assert sum(bool(habits_of(random_history(rng, style))) for style in STYLES * 250) <= 10


def test_days_and_hours_are_the_tenants():
    [habit] = habits_of(WEDNESDAYS)
    assert describe(habit, False) == "usually does review on Wednesday between 13:00 and 15:00 (10 of 10 days)"
    assert describe(habit, True) == "通常在周三 13:00 至 15:00 进行 review（10 天中有 10 天）"
    [habit] = habits_of([(kind, at - timedelta(hours=6)) for kind, at in WEDNESDAYS], UTC)
    assert (habit.from_hour, habit.before_hour) == (23, 1)


def test_a_burst_of_clicks_is_one_occasion():
    assert habits_of([(kind, at + timedelta(seconds=n)) for kind, at in WEDNESDAYS[:3] for n in range(100)]) == []


def test_a_habit_cites_its_events_keeps_its_scope_and_each_change_is_announced(tenant):
    ids = store(tenant, WEDNESDAYS[:9], scope="hr")
    mine_all(tenant)
    [habit] = habits(tenant.key("agent", "hr"))
    assert (habit["weekday"], habit["before_hour"], habit["support"], habit["sources"]) == (3, 15, 9, ids[-5:])
    assert habits(tenant.key("agent")) == []
    store(tenant, [("view", START)], scope="hr")
    mine_all(tenant)
    assert derived_scopes(tenant) == ["hr"]
    store(tenant, WEDNESDAYS[9:], scope="hr")
    mine_all(tenant)
    assert (habits(tenant.admin)[0]["support"], derived_scopes(tenant)) == (10, ["hr", "hr"])


def test_a_cached_profile_has_the_latest_support(tenant):
    store(tenant, WEDNESDAYS[:9])
    mine_all(tenant)
    store(tenant, [*WEDNESDAYS[9:], ("view", datetime.now(UTC))])
    assert tenant.token().get("/v1/profile")["habits"][0]["support"] == 9
    mine_all(tenant)
    assert tenant.token().get("/v1/profile")["habits"][0]["support"] == 10


def test_a_follow_up_cites_both_actions(tenant):
    rng = random.Random(3)
    approvals = [("approval", START + timedelta(days=3 * n, hours=rng.uniform(8, 20))) for n in range(20)]
    first, then = store(tenant, approvals), store(tenant, [("mail", at + timedelta(hours=9)) for _, at in approvals])
    mine_all(tenant)
    [habit] = habits(tenant.admin)
    assert (habit["action_type"], habit["after_action"], habit["within_seconds"]) == ("mail", "approval", 86_400)
    assert habit["sources"][-2:] == [first[-1], then[-1]]


def test_a_busy_history_is_read_in_steps_and_hides_no_quiet_habit(tenant, monkeypatch):
    monkeypatch.setattr(mining, "_ROWS", 400)
    store(tenant, WEDNESDAYS)
    for day in range(3):
        store(tenant, [("view", START + timedelta(days=99 + day, seconds=n)) for n in range(500)])
    mine_all(tenant)
    assert [habit["support"] for habit in habits(tenant.admin)] == [10]
    assert tenant.api.deployment.value("select max(cardinality(moments)) from habit_samples") == 1000


def test_habits_follow_link_unlink_forget_and_rebuild(tenant):
    def supports():
        """At once, and after the role's next pass."""
        at_once = [habit["support"] for habit in habits(tenant.admin)]
        mine_all(tenant)
        return at_once, [habit["support"] for habit in habits(tenant.admin)]

    ids = store(tenant, WEDNESDAYS[:7])
    store(tenant, WEDNESDAYS[7:], user_id="feishu:f1")
    assert supports() == ([], [7])
    tenant.admin.post("/v1/identities/link", user_id="li_na", other_id="feishu:f1")
    assert supports() == ([], [10])
    tenant.api.deployment.cli("derive", "rebuild", "--tenant", tenant.name, "--user", "li_na")
    assert supports() == ([10], [10])
    tenant.admin.post("/v1/forget", user_id="li_na", event_id=ids[-1])
    assert supports() == ([], [9])
    tenant.admin.post("/v1/identities/unlink", user_id="li_na", other_id="feishu:f1")
    assert supports() == ([], [6])
