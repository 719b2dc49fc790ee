"""Permissions and filters apply before any limit."""

import pytest

from tests.support.searching import found, message, note, order, search

TRAIN = "我常坐高铁"


@pytest.fixture(scope="module")
def crowded(shared_api):
    """A few memories behind many that are nearer to any question about trains."""
    tenant = shared_api.tenant(timezone="Asia/Shanghai", currency="CNY")
    own = {"scope": "hr", "amount": 100, "status": "open", "session_id": "own", "metadata": {"k": 1}}
    tenant.store(note(TRAIN, timestamp="2026-01-05T09:00:00", target_id="T", event_id="wanted", **own))
    tenant.store(*(note(f"I like travel by train {'!' * (n % 3)}", scope="sales", amount=9) for n in range(900)))
    tenant.store(*(note(f"Railway journey number {n}", user_id="li_nan") for n in range(20)))
    tenant.store(*(note(f"Railway holiday {n % 5}", scope="trips") for n in range(600)))
    shared_api.deployment.flush()
    return tenant


@pytest.mark.parametrize(
    "filters",
    [
        {"scope": ["hr", "other"]},
        {"until": "2026-01-06"},
        {"since": "2026-01-05", "until": "2026-01-05T09:00:01"},
        {"amount_gte": 10},
        {"status": "open"},
        {"session_id": "own"},
        {"target_id": "T"},
        {"event_id": "wanted"},
        {"metadata": {"k": 1}},
    ],
)
def test_a_filter_finds_by_meaning_behind_nearer_memories(crowded, filters):
    assert found(crowded.admin, "travel by train", **filters) == [TRAIN]


def test_so_does_a_narrow_credential(crowded):
    assert found(crowded.key("agent", "hr"), "travel by train") == [TRAIN]
    assert found(crowded.key("agent", "hr"), "travel by train", scope="sales") == []
    assert found(crowded.key("agent", "trips"), "travel by train", "scope", limit=30) == ["trips"] * 30
    assert found(crowded.admin, "travel by train", until="2026-01-05T09:00:00") == []
    assert found(crowded.admin, "travel by train", action_type="approval") == []


def test_a_user_with_twenty_memories_gets_ten(crowded):
    assert found(crowded.admin, "travel by train", "user_id", user_id="li_nan") == ["li_nan"] * 10


def test_a_large_limit_is_filled(crowded):
    assert len(set(found(crowded.admin, "坐火车旅行", "event_id", limit=1000))) == 1000


def test_what_is_hidden_changes_nothing_in_an_answer(api, settle):
    plain, beside_secrets = api.tenant(), api.tenant()
    shown = [
        message("Which airline do you prefer?", 1, event_id="a"),
        message("Cathay, without a doubt.", 5, event_id="b"),
        note("The budget meeting is on Friday.", event_id="c"),
    ]
    for tenant in plain, beside_secrets:
        tenant.store(*shown)
    secrets = [message(f"Zoe says the airline budget is {n}", n, scope="sales") for n in (2, 3, 4, 6)]
    beside_secrets.store(*secrets, order(17, scope="sales"))
    settle()
    agents = plain.key("agent", "general"), beside_secrets.key("agent", "general")
    for query in "preferred airline", "budget", "What did Zoe say?", "PO-2026-017", "交换机":
        one, other = (search(agent, query)["items"] for agent in agents)
        assert [item["event_id"] for item in one] == [item["event_id"] for item in other], query
        # An int8 vector depends a little on its batch.
        assert [item["score"] for item in one] == pytest.approx([item["score"] for item in other], abs=0.6)


def test_an_order_number_with_a_fixed_certainty_still_finds_that_order(api, tenant):
    tenant.store(*(order(number) for number in range(1, 201)))
    api.deployment.flush()
    for number in 3, 77, 140:
        assert found(tenant.admin, f"采购单PO-2026-{number:03}", "target_id", min_certainty=0.6) == [
            f"PO-2026-{number:03}"
        ]
