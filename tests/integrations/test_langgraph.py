import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from lorelog import Client, Rejected
from lorelog.adapters.langgraph import LorelogStore

LABELS = "a", "ab", "报告"
KEYS = "k", "K", "", "a.b/c", "键\0"
VALUES = None, True, 1, 1.0, 0.1, 10**30, "", "a", "half \ud83d nul \0", [1, "a"], [], {"x": 1}, {"x": 1, "y": [2]}


@pytest.fixture
def store(client):
    return LorelogStore(client, "li_na")


class Chance(random.Random):
    def path(self, shortest, labels=LABELS):
        return tuple(self.choices(labels, k=self.randint(shortest, 2)))

    def value(self):
        return {"n": self.randint(1, 4)} | {name: self.choice(VALUES) for name in self.sample("pq", self.randint(0, 2))}

    def conditions(self):
        comparison = {self.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]): self.randint(1, 4)}
        return self.choice([None, {"n": comparison}, {"p": self.choice(VALUES)}, {"q": {"$ne": None}, "n": 2}])


def plain(item):
    return item and (item.namespace, item.key, repr(item.value))


@pytest.mark.parametrize("seed", range(2))
def test_random_operations_agree_with_the_store_in_memory(store, seed):
    chance, model, places = Chance(seed), InMemoryStore(), []
    for _ in range(120):
        known = places and chance.random() < 0.5
        place = chance.choice(places) if known else (chance.path(1), chance.choice(KEYS))
        places.append(place)
        kind = chance.choice(["put", "put", "batch", "delete", "get", "search", "search", "namespaces"])
        if kind in ("put", "delete", "batch"):
            ops = [PutOp(*place, None if kind == "delete" else chance.value())]
            if kind == "batch":
                ops += [GetOp(*place), PutOp(*chance.choice(places), chance.choice([None, chance.value()]))]
            assert list(map(plain, store.batch(ops))) == list(map(plain, model.batch(ops)))
        if kind == "search":
            prefix, options = chance.path(0), {"filter": chance.conditions()}
            found = list(map(plain, store.search(prefix, limit=1000, **options)))
            assert sorted(found) == sorted(map(plain, model.search(prefix, limit=1000, **options)))
            assert list(map(plain, store.search(prefix, limit=2, offset=1, **options))) == found[1:3]
        elif kind == "namespaces":
            options = {end: chance.path(0, (*LABELS, "*")) for end in ("prefix", "suffix")}
            options |= {"max_depth": chance.choice([None, 1]), "limit": chance.randint(1, 9), "offset": seed}
            assert store.list_namespaces(**options) == without_empty_namespaces(model).list_namespaces(**options)
        else:
            assert plain(store.get(*place)) == plain(model.get(*place))


def without_empty_namespaces(model):
    """InMemoryStore goes on listing a namespace that was emptied, or only asked about. LangGraph's others do not."""
    copy = InMemoryStore()
    copy.batch(PutOp(item.namespace, item.key, item.value) for item in model.search((), limit=1000))
    return copy


def test_a_query_finds_current_items_below_the_prefix(store, client):
    store.put(("food",), "herbs", {"text": "I love coriander"})
    first = store.get(("food",), "herbs")
    store.put(("food",), "herbs", {"text": "I never eat coriander", "sure": True})
    store.put(("food",), "hidden", {"text": "coriander"}, index=False)
    store.put(("food",), "partly", {"title": "tax return", "text": "coriander"}, index=["title"])
    store.put(("garden",), "bed", {"text": "coriander grows here"})
    (found,) = store.search(("food",), query="coriander")
    assert (found.key, found.value["sure"], found.created_at) == ("herbs", True, first.created_at)
    assert found.score > 0
    assert found.updated_at > first.updated_at
    for kept, wanted in (True, "herbs"), (None, "bed"):
        assert [item.key for item in store.search((), query="coriander", filter={"sure": kept}, limit=1)] == [wanted]
    context = client.recall("coriander", user_id="li_na").context
    assert "I never eat coriander" in context
    assert "love" not in context
    assert "created_at" not in context


def test_an_empty_prefix_stays_within_the_user_and_the_scope(api, tenant, store, client):
    client.remember("not an item", user_id="wang")
    store.put(("shared",), "key", {"text": "mine"})
    with Client(api.url, tenant.admin.secret) as admin:
        for other in LorelogStore(admin, "wang"), LorelogStore(admin, "li_na", scope="hr"):
            assert other.search(()) == other.search((), query="mine") == other.list_namespaces() == []
            other.delete(("shared",), "key")
        with pytest.raises(Rejected, match="No user is set"):
            LorelogStore(admin).search(())
    with Client(api.url, tenant.token("li_na").secret) as own:
        assert LorelogStore(own).get(("shared",), "key").value == {"text": "mine"}


async def test_one_graph_serves_each_run_its_own_user(client):
    async def count(state, store):
        item = await store.aget(("visits",), "count")
        await store.aput(("visits",), "count", value := {"n": item.value["n"] + 1 if item else 1})
        return value

    graph = StateGraph(dict).add_node(count).add_edge(START, "count").compile(store=LorelogStore(client))
    counts = [(await graph.ainvoke({}, {"configurable": {"user_id": user}}))["n"] for user in "aaba"]
    assert counts == [1, 2, 1, 3]


def test_the_last_put_wins_whatever_the_clocks_say(store, client):
    store.put(("a",), "key", {"n": 0})
    (note,) = client.actions(user_id="li_na").items
    ahead = {"target_id": note.target_id, "metadata": note.metadata, "user_id": "li_na"}
    client.remember("0", timestamp=datetime.now(UTC) + timedelta(hours=1), **ahead)
    assert len(store.search(())) == 1
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: store.put(("a",), "key", {"n": n}), range(1, 5)))
    assert store.get(("a",), "key").value["n"] > 0
    assert len(client.actions(user_id="li_na").items) == 1


def test_a_value_that_is_not_json_is_refused_and_the_old_one_stays(store):
    store.put(("a",), "key", {"n": 1})
    for value in {"n": {1}}, {"text": "x" * 2**20}:
        with pytest.raises(Rejected):
            store.put(("a",), "key", value)
    assert store.get(("a",), "key").value == {"n": 1}
