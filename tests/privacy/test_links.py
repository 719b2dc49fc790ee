import random
from concurrent.futures import ThreadPoolExecutor

from tests.privacy.samples import event_ids, note, preference
from tests.support.deployment import event

LINK, UNLINK = "/v1/identities/link", "/v1/identities/unlink"


def ids_of(tenant, user_id):
    return tenant.admin.get("/v1/identities", user_id=user_id)["user_ids"]


def test_linked_ids_share_one_memory_until_they_are_unlinked(api, tenant):
    wechat, feishu = tenant.store(*[note("wechat:w1")] * 2), tenant.store(*[note("feishu:f1")] * 3)
    old = [tenant.admin.get("/v1/identities", user_id=user)["person"] for user in ("wechat:w1", "feishu:f1")]

    linked = tenant.admin.post(LINK, user_id="wechat:w1", other_id="feishu:f1")
    assert (linked["user_ids"], linked["version"]) == (["feishu:f1", "wechat:w1"], 4)
    assert event_ids(tenant.admin, "wechat:w1") == event_ids(tenant.admin, "feishu:f1") == sorted(wechat + feishu)
    assert tenant.admin.post(LINK, user_id="feishu:f1", other_id="wechat:w1") == linked

    assert tenant.admin.post(UNLINK, user_id="wechat:w1", other_id="feishu:f1")["version"] == 5
    assert event_ids(tenant.admin, "wechat:w1") == sorted(wechat)
    assert event_ids(tenant.admin, "feishu:f1") == sorted(feishu)

    new = {user: tenant.admin.get("/v1/identities", user_id=user)["person"] for user in ("wechat:w1", "feishu:f1")}
    assert len({*old, linked["person"], *new.values()}) == 5
    heard = {(c["type"], c["version"], c["user_id"], c["person"]) for c in api.deployment.changes(tenant.name)}
    assert {change for change in heard if change[0] != "note"} == {
        *(("memory.linked", 4, None, handle) for handle in old),
        *(("memory.linked", 4, user, linked["person"]) for user in new),
        ("memory.unlinked", 5, None, linked["person"]),
        *(("memory.unlinked", 5, user, handle) for user, handle in new.items()),
    }


def test_only_the_other_id_leaves_a_larger_person(tenant):
    tenant.admin.post(LINK, user_id="a", other_id="b")
    tenant.admin.post(LINK, user_id="c", other_id="b")
    stored = tenant.store(note("c"))
    assert event_ids(tenant.admin, "a") == stored

    before = tenant.admin.get("/v1/identities", user_id="a")
    assert tenant.admin.post(UNLINK, user_id="a", other_id="stranger") == before
    assert tenant.admin.post(UNLINK, user_id="stranger", other_id="a")["person"] is None
    assert tenant.admin.post(UNLINK, user_id="a", other_id="b")["user_ids"] == ["a", "c"]
    assert ids_of(tenant, "b") == ["b"]
    assert tenant.admin.call("POST", LINK, user_id="a", other_id="a").status_code == 400


def test_a_link_stays_in_its_tenant(api, tenant):
    other = api.tenant()
    other.store(note("a"), note("b"))
    assert api.deployment.cli_json("link", "a", "b", "--tenant", tenant.name)["user_ids"] == ["a", "b"]
    assert ids_of(other, "a") == ["a"]
    assert api.deployment.cli_json("link", "a", "b", "--tenant", tenant.name, "--undo")["user_ids"] == ["a"]
    assert tenant.admin.get("/v1/audit", user_id="b", action="unlink")["items"][0]["credential"] == "operator"


def test_preferences_follow_links(tenant):
    def values(user_id):
        return [item["value"] for item in tenant.admin.get("/v1/preferences", user_id=user_id)["items"]]

    tenant.store(preference("a", "excel", timestamp="2026-01-01"), preference("b", "dashboard", timestamp="2026-03-01"))
    tenant.admin.post(LINK, user_id="a", other_id="b")
    assert values("a") == ["dashboard"]
    tenant.admin.post(UNLINK, user_id="a", other_id="b")
    assert (values("a"), values("b")) == (["excel"], ["dashboard"])


def test_links_come_and_go_while_events_arrive(api, tenant):
    users, admin = ["a", "b", "c", "d"], tenant.admin

    def relink(seed):
        choose = random.Random(seed)
        for _ in range(25):
            user_id, other_id = choose.sample(users, 2)
            admin.post(choose.choice([LINK, UNLINK]), user_id=user_id, other_id=other_id)

    rounds = 0
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(relink, seed) for seed in range(2)]
        while not all(future.done() for future in running):
            api.deployment.ingested([event(tenant.name, user_id=user) for user in users * 5])
            rounds += 1
        for future in running:
            future.result()

    counts = "select actions, (select count(*) from user_actions a where a.uid = users.uid) from users"
    rows = api.deployment.rows(f"{counts} join tenants on id = tenant where name = $1", tenant.name)
    assert [tuple(row) for row in rows] == [(5 * rounds, 5 * rounds)] * 4
    changes = api.deployment.changes(tenant.name)
    assert len({change["event_id"] for change in changes if change["type"] == "view"}) == 20 * rounds
    latest = {}
    for change in changes:
        assert change["version"] >= latest.get(change["person"], 0) + (change["type"] == "view")
        latest[change["person"]] = change["version"]
