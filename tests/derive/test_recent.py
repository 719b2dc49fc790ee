"""A profile's recent activity, when most of a long history is in another scope."""

from datetime import timedelta

from lorelog_sinks.postgres.filters import View, Visibility
from lorelog_sinks.postgres.profiles import activity
from tests.api.test_plans import READ
from tests.derive.events import mine_all, run
from tests.derive.histories import START


def at(minute, action_type="view", scope="hr", **fields):
    moment = START + timedelta(minutes=minute, microseconds=7)
    return {"action_type": action_type, "scope": scope, "timestamp": moment.isoformat(), "text": "x"} | fields


def recent(tenant):
    """The ids, and the rows that were read for them."""

    async def read(database, stored):
        async with database.reader(stored.id, snapshot=True) as db:
            uids, before = tuple(uid for (uid,) in await db.fetch("select uid from users")), await db.fetchval(READ)
            found = await activity(db, stored, Visibility(stored.id, uids, View(frozenset({"hr"}), None)), 10)
            return [action.event_id for action in found], await db.fetchval(READ) - before

    return run(tenant, read)


def test_other_scopes_are_skipped_and_nothing_is_missed(tenant):
    def expected():
        return [item["event_id"] for item in tenant.admin.get("/v1/actions", scope="hr", limit=10)["items"]]

    tenant.store(*(at(n // 2, ("view", "approval", "message")[n % 3]) for n in range(30)))
    tenant.store(at(13, user_id="feishu:f1"))
    tenant.admin.post("/v1/identities/link", user_id="li_na", other_id="feishu:f1")
    for start in range(100, 3100, 1000):
        tenant.store(*(at(start + n, "view" if n % 3 else "message", "sales") for n in range(1000)))
    assert recent(tenant)[0] == expected()

    mine_all(tenant)
    tenant.store(at(12), at(50, "note"), at(1))
    found, rows_read = recent(tenant)
    assert (found, rows_read < 1000) == (expected(), True)

    tenant.admin.post("/v1/forget", user_id="li_na", event_id=found[1:4])
    assert recent(tenant)[0] == expected()
