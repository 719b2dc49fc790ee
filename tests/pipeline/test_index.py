import asyncio
import threading

import pytest

from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.installation import load_installation
from lorelog_streams.indexer import Indexer
from lorelog_streams.reindex import reindex
from tests.support.deployment import deployment, event
from tests.support.exactness import stored
from tests.support.servers import private_servers
from tests.support.waiting import eventually

OTHER_MODEL = "sentence-transformers/all-MiniLM-L6-v2"  # of the same size as the default
NOTES = ["我常坐高铁", "我不吃香菜", "The quarterly audit starts in May"]


def notes(tenant, texts=NOTES):
    return [event(tenant, action_type="note", text=text) for text in texts]


def pending(running):
    return running.value("select count(*) from pending where stage <> 'derive'")


def with_indexes(running, work):
    async def run():
        async with Indexes(running.settings, await load_installation(running.database)) as indexes:
            async with running.database.writer() as db:
                generation = await require_generation(db)
            return await work(indexes, generation)

    return running.call(run())


def nearest(running, tenant, query):
    """Asks the vector store alone, because search would also find what is not in it yet."""
    rows = stored(running, tenant)

    async def search(indexes, generation):
        vector = (await indexes.encoder(generation)).encode_query(query)
        return await indexes.store(generation).search(rows[0]["tenant"], [rows[0]["uid"]], vector, 1000)

    labels = {row["seq"]: row["text"] or row["target_id"] for row in rows}
    return [labels[hit.key.seq] for hit in with_indexes(running, search)]


@pytest.mark.parametrize("store", ["weaviate", "pgvector"])
def test_a_batch_waits_until_it_is_full_or_flushed(deploy, store):
    running = deploy(vector_store=store, index_batch_size=20)
    quiet, busy = running.tenant(), running.tenant()
    running.start("ingest", "index")
    approval = event(quiet, action_type="approval", target_id="PO-1", metadata={"item": "network switches"})
    running.ingested([*notes(quiet), approval, event(quiet, action_type="view")])
    running.ingested(notes(busy, [f"note {number}" for number in range(20)]))

    eventually(lambda: pending(running) == 4)
    assert len(nearest(running, busy, "note")) == 20
    assert running.cli_json("status", "--tenant", quiet)["pending_embeddings"] == 4
    assert nearest(running, quiet, "train") == []

    assert running.cli_json("flush") == {"embedded": 4}
    assert nearest(running, quiet, "travels by train")[0] == "我常坐高铁"
    assert nearest(running, quiet, "网络交换机")[0] == "PO-1"


def test_rows_and_notifications_go_on_while_the_vector_store_is_down(servers):
    with private_servers("weaviate") as own, deployment(servers, other=own.variables, index_interval=0.5) as running:
        tenant = running.tenant()
        running.start("ingest", "notify")
        index = running.start("index")
        own.stop("weaviate", kill=True)
        running.ingested(notes(tenant))
        assert len(running.changes(tenant)) == 3
        eventually(lambda: not index.is_ready(), pause=0.2)
        assert pending(running) == 3

        own.start("weaviate")
        eventually(lambda: pending(running) == 0, pause=0.2)
        assert sorted(nearest(running, tenant, "food")) == sorted(NOTES)
        eventually(index.is_ready)


def test_equal_texts_in_a_batch_are_embedded_once(deploy):
    running = deploy(vector_store="pgvector")
    tenant = running.tenant()
    running.start("ingest")
    running.ingested(notes(tenant, NOTES * 300))
    seen = []

    async def drain(indexes, generation):
        encoder = await indexes.encoder(generation)
        encode = encoder.encode
        encoder.encode = lambda texts: seen.extend(texts) or encode(texts)
        return await Indexer(running.settings, running.database, indexes).drain()

    assert with_indexes(running, drain) == 900
    assert sorted(seen) == sorted(NOTES)


def test_models_are_never_mixed_and_reindex_changes_the_model(deploy):
    running = deploy(index_interval=0.5)
    tenant = running.tenant()
    running.start("ingest", "index")
    running.ingested(notes(tenant))

    for command in ["flush"], ["run", "index"]:
        refused = running.cli(*command, check=False, embedding_model=OTHER_MODEL)
        assert refused.returncode == 1
        assert all(name in refused.stderr for name in (OTHER_MODEL, running.settings.embedding_model, "reindex"))

    assert running.cli_json("reindex", embedding_model=OTHER_MODEL)["embedded"] == 3
    assert [tuple(row) for row in running.rows("select state, model from vector_indexes")] == [("active", OTHER_MODEL)]
    running.ingested(notes(tenant, ["She owns two cats"]))  # The role that is running follows the change.
    eventually(lambda: pending(running) == 0)
    assert nearest(running, tenant, "pets")[0] == "She owns two cats"
    assert nearest(running, tenant, "inspection of the accounts")[0] == NOTES[2]


def test_reindex_repairs_a_lost_index_and_misses_nothing_that_arrives_meanwhile(deploy):
    running = deploy(index_interval=0.2)
    tenant = running.tenant()
    running.start("ingest", "index")
    running.ingested(notes(tenant))
    eventually(lambda: pending(running) == 0)
    building, go_on = threading.Event(), threading.Event()

    async def rebuild(indexes, _):
        drain = Indexer.drain

        async def held_back(self, state):
            count = await drain(self, state)
            building.set()
            await asyncio.to_thread(go_on.wait)
            return count

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Indexer, "drain", held_back)
            await reindex(running.settings, running.database, indexes)

    rebuilding = threading.Thread(target=with_indexes, args=(running, rebuild))
    rebuilding.start()
    try:
        assert building.wait(120)
        running.ingested(notes(tenant, ["arrived meanwhile"]))
        eventually(lambda: len(nearest(running, tenant, "anything")) == 4, pause=0.5)  # in the old index
        eventually(lambda: running.value("select count(*) from pending where stage = 'rebuild'") == 1)
        assert "Another" in running.cli("reindex", check=False).stderr
    finally:
        go_on.set()
        rebuilding.join()
    eventually(lambda: pending(running) == 0)
    assert len(nearest(running, tenant, "anything")) == 4

    with_indexes(running, lambda indexes, generation: indexes.store(generation).drop())
    assert running.cli_json("reindex")["embedded"] == 4
    assert len(nearest(running, tenant, "anything")) == 4
