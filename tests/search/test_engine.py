"""The engine in this process, where its cache and its stores can be watched."""

import time
from contextlib import contextmanager

import msgspec
import pytest

from lorelog_schemas.api.search import SearchRequest
from lorelog_schemas.settings import Settings
from lorelog_server.search import meaning
from lorelog_server.search.engine import Searcher
from lorelog_server.search.shelves import IDLE_SECONDS, Shelves
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres import embedding_queue as queue
from lorelog_sinks.postgres.filters import EVERYTHING, Visibility
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_streams.reindex import reindex
from tests.support.deployment import deployment, event
from tests.support.searching import note
from tests.support.servers import private_servers

TRAIN, HERB = "我常坐高铁", "我不吃香菜"


@pytest.fixture(scope="module")
def own(servers):
    with deployment(servers, vector_store="pgvector") as running:
        running.start("ingest")
        yield running


def stored(running, *memories):
    tenant = running.tenant()
    running.ingested([event(tenant, **memory) for memory in memories])
    return tenant


async def whose(running, name, user_id="li_na"):
    async with running.database.writer() as db:
        tenant = await require_tenant(db, name)
        person = await find_person(db, tenant.id, user_id)
    return tenant, Visibility(tenant.id, tuple(person.uids.values()), EVERYTHING)


@contextmanager
def searching(running, tenant, **settings):
    installation = running.call(load_installation(running.database))
    searcher = Searcher(Settings.load(running.environment(**settings)), running.database, installation)
    where = running.call(whose(running, tenant))

    def search(query, explain=False, **fields):
        return running.call(searcher.search(*where, SearchRequest(query=query, **fields), explain=explain))

    try:
        yield search
    finally:
        running.call(searcher.__aexit__())


def texts(outcome):
    return [candidate.text for candidate in outcome.kept]


def test_past_the_cap_older_memories_are_found_by_keyword_and_the_answer_says_so(own):
    tenant = stored(own, note(TRAIN, timestamp="2026-01-01"), note(HERB), note("I play tennis."))
    with searching(own, tenant, search_unembedded=2) as search:
        assert (texts(search("高铁"))[0], search("高铁").degraded) == (TRAIN, True)
        assert TRAIN not in texts(search("travel by train"))
        assert texts(search("sports"))[0] == "I play tennis."
        own.flush()
        assert (texts(search("travel by train"))[0], search("高铁").degraded) == (TRAIN, False)


def test_a_reindex_in_mid_search_is_survived(own, monkeypatch):
    tenant, ask_store, swaps = stored(own, note(TRAIN), note(HERB)), meaning.stored, []
    own.flush()

    async def swap_first(*arguments):
        if not swaps:
            async with Indexes(own.settings, await load_installation(own.database)) as indexes:
                swaps.append(await reindex(own.settings, own.database, indexes))
        return await ask_store(*arguments)

    monkeypatch.setattr(meaning, "stored", swap_first)
    with searching(own, tenant, embedding_model="not/the-model-of-the-index") as search:
        outcome = search("travel by train")
    assert (len(swaps), texts(outcome)[0], outcome.degraded) == (1, TRAIN, False)


def test_a_dead_vector_store_leaves_keywords_and_new_memories(deploy):
    with private_servers("weaviate") as store:
        running = deploy(other=store.variables)
        running.start("ingest")
        tenant = stored(running, note(TRAIN), note(HERB))
        running.flush()
        running.ingested([event(tenant, **note("I play tennis."))])
        with searching(running, tenant) as search:
            assert not search("高铁").degraded
            store.stop("weaviate", kill=True)
            outcomes = [search(query) for query in ("高铁", "我平时坐高铁还是飞机", "sports", "quantum physics")]
            assert [texts(outcome)[:1] for outcome in outcomes] == [[TRAIN], [TRAIN], ["I play tennis."], []]
            assert all(outcome.degraded for outcome in outcomes)


def test_explaining_gives_the_dropped_candidates_and_why(own):
    tenant = stored(own, note(TRAIN), note("高铁票太贵了"), note("I play tennis."))
    with searching(own, tenant) as search:
        limited, refused = search("高铁", True, limit=1), search("quantum physics", True)
        assert [candidate.verdict for candidate in limited.dropped] == ["past_limit", "not_relevant"]
        assert limited.kept[0].keyword > 0
        assert (refused.kept, [candidate.verdict for candidate in refused.dropped]) == ([], ["not_relevant"] * 3)
        assert {candidate.verdict for candidate in search("高铁", True, min_certainty=1).dropped} == {"below_certainty"}
        assert search("高铁", limit=1).dropped == []
        assert search("PO-2026-001").reason == "no memory has that id"


def test_the_reranker_orders_english_and_leaves_chinese(own):
    english = ["I never asked about the ticket cost.", "The ticket is $40."]
    tenant = stored(own, *map(note, [*english, "我没问过票价是多少", "票价是四十元"]))
    with searching(own, tenant) as search:
        query = "How much does the ticket cost?"
        plain, reranked = texts(search(query)), texts(search(query, rerank=True))
        assert [text for text in plain if text in english] == english
        assert reranked == [english[1 - english.index(text)] if text in english else text for text in plain]
        assert search("票价是多少", rerank=True) == search("票价是多少")


def test_a_missing_reranker_degrades_the_answer(own, tmp_path):
    tenant = stored(own, note("I play tennis."), note("Tennis is on Saturday."))
    with searching(own, tenant, rerank_model=tmp_path / "absent") as search:
        assert search("tennis", rerank=True) == msgspec.structs.replace(search("tennis"), degraded=True)


def test_the_cache_keeps_to_its_budget_and_empties_when_idle(own):
    tenant = stored(own, *(note(f"Note of user {n}", user_id=f"u{n}") for n in range(30)))
    shelves = Shelves(own.database, budget=40_000)
    for number in range(30):
        _, visible = own.call(whose(own, tenant, f"u{number}"))
        shelf, _ = own.call(shelves.current(visible.tenant, visible.uids))
        assert len(shelf.corpus) == 1
        assert 0 < shelves.nbytes <= 40_000
    shelves.drop_idle(time.monotonic())
    assert shelves.nbytes > 30_000
    shelves.drop_idle(time.monotonic() + IDLE_SECONDS + 1)
    assert shelves.nbytes == 0


def test_long_texts_are_indexed_a_few_at_a_time(own, monkeypatch):
    monkeypatch.setattr(queue, "_BYTES_AT_ONCE", 100)
    monkeypatch.setattr("lorelog_streams.indexer._CHARACTERS_A_TURN", 300)
    monkeypatch.setattr("lorelog_sinks.postgres.search._PAGE", 5)
    own.flush()
    tenant = stored(own, *(note(f"{'A long tale. ' * 5} Tale number {number}.") for number in range(20)))
    for embedded in 20, 0:
        with searching(own, tenant) as search:
            assert len(set(texts(search("tale", limit=100)))) == 20
        assert own.flush() == embedded
