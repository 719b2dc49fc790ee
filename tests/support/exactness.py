"""Comparing what was published with what was stored and announced."""

import random
from collections import defaultdict

from tests.support.deployment import event


def workload(tenant, count, seed=0, users=50):
    """Events with amounts, among which about one in twenty is a repeat."""
    rng, events = random.Random(seed), []
    for _ in range(count):
        if events and rng.random() < 0.05:
            events.append(rng.choice(events))
        else:
            month = f"2026-0{rng.randrange(1, 4)}-10T10:00:00Z"
            events.append(
                event(tenant, user_id=f"u{rng.randrange(users)}", amount=rng.randrange(10**6), timestamp=month)
            )
    return events


def stored(deployment, tenant):
    return deployment.rows(
        "select a.*, external_id from user_actions a join users using (tenant, uid) "
        "where tenant = (select id from tenants where name = $1) order by external_id, seq",
        tenant,
    )


def assert_exact(deployment, tenant, published):
    """One row for each id, gapless sequence numbers, and each change announced, in order the first time."""
    deployment.ingested()
    expected = {e["event_id"]: (e["user_id"], e.get("amount")) for e in published}
    rows = stored(deployment, tenant)
    assert len(rows) == len(expected)
    assert {row["event_id"]: (row["external_id"], row["amount"]) for row in rows} == expected

    history, announced = defaultdict(list), defaultdict(dict)
    for row in rows:
        history[row["external_id"]].append((row["event_id"], row["seq"]))
    for change in deployment.changes(tenant):
        announced[change["user_id"]].setdefault(change["event_id"], change["version"])
    assert {user: list(changes.items()) for user, changes in announced.items()} == history
    assert all([seq for _, seq in own] == list(range(1, len(own) + 1)) for own in history.values())
    counted = "select sum(actions) from users where tenant = (select id from tenants where name = $1)"
    assert deployment.value(counted, tenant) == len(expected)
