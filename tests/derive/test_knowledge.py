"""Preferences and facts, through HTTP and PostgreSQL."""

import random

import pytest

from lorelog_sinks.knowledge.reader import Knowledge
from lorelog_sinks.knowledge.resets import forget_sources
from lorelog_sinks.knowledge.work import Crew
from lorelog_sinks.postgres.filters import EVERYTHING, View
from lorelog_sinks.postgres.people import Stale, find_person
from tests.derive.events import RULES, derived_scopes, fact, fold, fold_all, run, signal, stated, values, when


@pytest.fixture(params=["queued", "folded"])
def store(request, tenant):
    """Every answer must be the same whether or not the role has reached the events."""

    def store(*events):
        ids = tenant.store(*events)
        if request.param == "folded":
            fold_all(tenant)
        return ids

    return store


def read(tenant, ask, view=EVERYTHING):
    async def step(database, stored):
        async with database.reader(stored.id, snapshot=True) as db:
            return await ask(Knowledge(db, stored, await find_person(db, stored.id, "li_na"), view, RULES))

    return run(tenant, step)


def objects(credential, **query):
    return [item["object"] for item in credential.get("/v1/facts", user_id="li_na", **query)["items"]]


@pytest.mark.parametrize("order", [1, -1])
def test_a_change_of_mind_delivered_in_either_order(tenant, store, order):
    store(stated("zh", "2026-01-01", category="language"))
    for event in [stated("Excel", "2026-01-10"), stated("dashboard", "2026-03-10")][::order]:
        store(event)
    assert values(tenant.admin) == ["zh", "dashboard"]
    assert values(tenant.admin, as_of="2025-12-31") == []
    assert values(tenant.admin, as_of="2026-03-10") == ["zh", "dashboard"]
    assert values(tenant.admin, history=True, category="report_format") == ["Excel", "dashboard"]
    _, then = tenant.admin.get("/v1/preferences", user_id="li_na", as_of="2026-02-01")["items"]
    assert (then["value"], then["valid_from"], then["valid_until"]) == (
        "Excel",
        "2026-01-09T16:00:00Z",
        "2026-03-09T16:00:00Z",
    )


def test_what_is_learned_in_one_scope_changes_nothing_in_another(tenant, store):
    store(stated("Excel"), stated("PDF", 1, scope="hr"), *(signal("Excel", False, n, scope="sales") for n in (2, 3, 4)))
    assert values(tenant.key("agent")) == values(tenant.key("agent"), history=True) == ["Excel"]
    assert values(tenant.key("agent", "sales")) == values(tenant.admin, scope="sales") == [{"avoids": "Excel"}]
    assert values(tenant.key("agent"), scope="hr") == values(tenant.admin, "nobody") == []
    assert read(tenant, lambda known: known.preferences(), View(None, frozenset({"approval"}))) == []


def test_odd_values_stay_as_they_are(tenant, store):
    odd = [0, False, {"columns": ["a", 1.5]}, [], "'; drop table claims; --", "长" * 100_000, " "]
    store(*(stated(value, category=f"c{n}") for n, value in enumerate(odd)))
    store(*(fact("😀" * 512, f"p{n}", value, kind=[], subject_type=3) for n, value in enumerate(odd)))
    assert [item["value"] for item in tenant.admin.get("/v1/preferences", user_id="li_na")["items"]] == odd
    assert sorted(map(str, objects(tenant.admin))) == sorted(map(str, odd))


def test_facts_can_be_searched_followed_and_paged(tenant, store):
    store(
        fact("expense claim", "needs", "three invoice scans", subject_type="matter"),
        fact("expense claim", "belongs_to", "Finance"),
        fact("finance", "manager", "Wang"),
        fact("Wang", "office", "Wuhan"),
        fact("报销单", "需要", "三张发票"),
        fact("PO-2026-001", "priority", "high"),
        fact("PO-2026-002", "priority", "low"),
    )
    store(fact("Wang", "office", "Beijing", 1))
    admin = tenant.admin
    assert objects(admin, query="invoices for claims") == ["three invoice scans", "Finance"]
    assert objects(admin, query="发票") == ["三张发票"]
    assert objects(admin, query="nothing like it") == objects(admin, query="?") == []
    assert objects(admin, kind="constraint") == ["three invoice scans", "三张发票"]
    assert objects(admin, subject="FINANCE") == objects(admin, predicate="manager") == ["Wang"]
    assert objects(admin, entity="finance") == ["Finance", "Wang"]
    assert set(objects(admin, entity="finance", depth=2)) == {"Finance", "Wang", "three invoice scans", "Beijing"}
    assert set(objects(admin, entity="finance", depth=2, as_of=when(0))) == {
        "Finance",
        "Wang",
        "three invoice scans",
        "Wuhan",
    }
    assert objects(admin, subject="Wang", history=True) == ["Wuhan", "Beijing"]

    pages = [admin.get("/v1/facts", user_id="li_na", limit=2)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(admin.get("/v1/facts", user_id="li_na", limit=2, cursor=cursor))
    assert [item["object"] for page in pages for item in page["items"]] == objects(admin)

    def about(text):
        return [found.object for found in read(tenant, lambda known: known.facts_about(text, "li_na")).facts]

    assert about("查采购单PO-2026-001") == ["high"]
    assert about("我要报销") == ["三张发票"]
    assert about("Help me with my expense claims")[2:] == ["Wang"]
    assert about("What is the priority of lunch?") == []


def test_only_real_changes_are_announced_each_with_its_scope(tenant):
    tenant.store(stated("Excel"), stated("zh", category="language"), stated("PDF", scope="hr"))
    fold_all(tenant)
    assert sorted(derived_scopes(tenant)) == ["general", "hr"]
    tenant.store(stated("Excel", 1), signal("Word", False, 2), {"action_type": "profile", "metadata": {"alias": "娜"}})
    assert (fold(tenant), fold(tenant), len(derived_scopes(tenant))) == (3, 0, 2)
    changes = tenant.api.deployment.changes(tenant.name)
    assert [change["version"] for change in changes] == list(range(1, 9))
    assert [change["user_id"] for change in changes if change["type"] == "memory.derived"] == ["li_na"] * 2


def test_work_that_began_before_something_was_forgotten_is_void(tenant):
    tenant.store(stated("Excel"))

    async def step(database, stored):
        async with database.transaction() as db:
            [uid] = (await find_person(db, stored.id, "li_na")).uids.values()
            crew = await Crew.gather(db, stored, [uid])
            async with database.transaction() as other:
                await forget_sources(other, stored.id, [uid], [(uid, 1)])
            await crew.lock()

    with pytest.raises(Stale):
        run(tenant, step)


def random_events(rng):
    for _ in range(150):
        at, scope, value = rng.randrange(60), rng.choice(("general", "hr")), rng.choice("ab")
        extra = rng.choice([{}, {}, {"confidence": 0.7}, {"valid_until": when(at + 9)}, {"retracted": True}])
        statement = stated(value, at, rng.choice("xy"), scope, **extra)
        claim = fact(rng.choice("st"), rng.choice(("needs", "means")), value, at, scope, **extra)
        yield rng.choices([signal(value, rng.random() < 0.7, at, "x", scope), statement, claim], (8, 1, 3))[0]


@pytest.mark.parametrize("seed", range(3))
def test_any_order_duplication_and_batching_and_a_rebuild_give_the_same(resting_api, seed):
    rng = random.Random(seed)
    events = [event | {"event_id": f"e{n}"} for n, event in enumerate(random_events(rng))]

    def everything(tenant):
        queries = {}, {"history": True}, {"as_of": when(30)}, {"as_of": when(600)}
        paths = "/v1/preferences", "/v1/facts"
        return [tenant.admin.get(path, user_id="li_na", limit=1000, **query) for path in paths for query in queries]

    in_order, shuffled = resting_api.tenant(), resting_api.tenant()
    in_order.store(*sorted(events, key=lambda event: event["timestamp"]))
    fold_all(in_order)
    expected = everything(in_order)
    assert expected[0] == expected[3]  # What is stored, against a fold of the events themselves.
    assert expected[4] == expected[7]
    assert len(expected[1]["items"]) > 5

    delivered = events + rng.choices(events, k=50)
    rng.shuffle(delivered)
    while delivered:
        shuffled.admin.write(*(delivered.pop() for _ in range(min(rng.randint(1, 30), len(delivered)))))
        fold(shuffled, rng.randint(1, 15))
    assert everything(shuffled) == expected
    fold_all(shuffled, 7)
    assert everything(shuffled) == expected
    assert resting_api.deployment.cli_json("derive", "rebuild", "--tenant", shuffled.name) == {"users": 1}
    assert everything(shuffled) == expected
    assert fold(shuffled) == len(events)
    assert everything(shuffled) == expected


def test_linked_ids_share_one_preference_until_they_are_unlinked(tenant, store):
    store(stated("Excel"), stated("dashboard", 1) | {"user_id": "feishu:f1"})
    tenant.admin.post("/v1/identities/link", user_id="li_na", other_id="feishu:f1")
    assert values(tenant.admin) == values(tenant.admin, "feishu:f1") == ["dashboard"]
    store(signal("dashboard", True, 2))
    assert values(tenant.admin, history=True) == ["Excel", "dashboard"]
    tenant.admin.post("/v1/identities/unlink", user_id="li_na", other_id="feishu:f1")
    assert (values(tenant.admin), values(tenant.admin, "feishu:f1")) == (["Excel"], ["dashboard"])


def test_what_a_forgotten_event_said_goes_at_once_and_leaves_no_copy(tenant, store):
    _, secret, _, _ = store(stated("Excel"), stated("hushhush", 1), signal("PDF", False, 2), fact("a", "means", "b"))
    tenant.admin.post("/v1/forget", user_id="li_na", event_id=secret)
    assert values(tenant.admin) == values(tenant.admin, history=True) == ["Excel"]
    assert objects(tenant.admin) == ["b"]
    for table, column in ("claims", "step"), ("beliefs", "belief"):
        assert not tenant.api.deployment.rows(f"select from {table} where position('hushhush' in {column}) > 0")
    fold_all(tenant)
    assert values(tenant.admin) == ["Excel"]


def test_a_confirmation_names_a_query_that_runs_and_an_event_that_settles_it(tenant, store):
    store(signal("Excel", True, 0), signal("Excel", True, 1), signal("PDF", True, 2))
    agent = tenant.key("agent")
    profile = agent.get("/v1/profile", user_id="li_na")
    [asked] = profile["needs_confirmation"]
    counts = agent.post(asked["query"]["path"], **asked["query"]["body"])["items"]
    assert (profile["preferences"], {item["key"]: item["count"] for item in counts}) == ([], {"Excel": 2, "PDF": 1})
    agent.write(asked["yes"] | {"timestamp": when(3)})
    profile = agent.get("/v1/profile", user_id="li_na")
    assert ([item["value"] for item in profile["preferences"]], profile["needs_confirmation"]) == (["Excel"], [])
