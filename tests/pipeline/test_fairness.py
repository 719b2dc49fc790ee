"""One tenant's backfill starves no other. Shown by the order of the work, and never by its time."""

import asyncio
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.health import Health
from lorelog_sinks.indexes import Indexes, require_generation
from lorelog_sinks.postgres.installation import load_installation
from lorelog_streams.index import Schedule
from lorelog_streams.indexer import Indexer
from lorelog_streams.sharing import FairLock
from tests.support.deployment import deployment, event
from tests.support.scan import count_vectors, tenant_number
from tests.support.waiting import eventually

BATCH = 60
TURN = 4 * BATCH


@pytest.fixture(scope="module")
def running(servers):
    with deployment(servers, vector_store="pgvector", index_batch_size=BATCH, index_interval=0.05) as made:
        made.start("ingest")
        yield made


class Watched(Indexer):
    """Notes whose texts come to the encoder, and whose it takes. It takes none until `open` is set."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.came, self.taken, self.open = set(), [], threading.Event()

    def encode(self, texts):
        self.taken.append(texts[0].split()[0])
        self.open.wait()
        return np.full((len(texts), 384), 384**-0.5, np.float32)

    async def _embed(self, lane, _, texts, known):
        self.came.add(texts[0].split()[0])
        return await super()._embed(lane, self, texts, known)


@contextmanager
def index_role(running):
    indexes = Indexes(running.settings, running.call(load_installation(running.database)))
    indexer = Watched(running.settings, running.database, indexes)

    async def start():
        async with running.database.writer() as db:
            indexer.store = indexes.store(await require_generation(db))
        return asyncio.create_task(Schedule(running.settings, running.database, indexer, Health("index")).follow())

    async def stop(task):
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        await indexes.__aexit__()

    task = running.call(start())
    try:
        yield indexer
    finally:
        indexer.open.set()
        running.call(stop(task))


def write(running, tenants, count):
    running.ingested([event(name, action_type="note", text=f"{name} {n}") for name in tenants for n in range(count)])


def waiting(running, tenant=None):
    statement = "select count(*) from pending join tenants on id = tenant where stage = 'index' and name like $1"
    return running.value(statement, tenant or "%")


@pytest.mark.parametrize(("tenants", "turns"), [(1, 5), (9, 3)])
def test_a_new_text_is_next_at_the_encoder_and_backfills_take_turns(running, tenants, turns):
    busy, quiet = [running.tenant() for _ in range(tenants)], running.tenant()
    write(running, busy, turns * TURN)
    with index_role(running) as indexer:
        eventually(lambda: indexer.taken and len(indexer.came) == min(tenants, 4))
        write(running, [quiet], 1)
        eventually(lambda: quiet in indexer.came)
        indexer.open.set()
        eventually(lambda: not waiting(running))
    order = indexer.taken
    assert (order.index(quiet), len(order)) == (1, tenants * turns + 1)
    first_to_finish = next(place for place, name in enumerate(order) if order[: place + 1].count(name) == turns)
    assert set(order[:first_to_finish]) == {quiet, *busy}
    assert count_vectors(running, tenant_number(running, quiet)) == 1


def test_a_new_text_does_not_wait_for_tenants_that_have_nearly_a_batch(running):
    busy, quiet = [running.tenant() for _ in range(12)], running.tenant()
    write(running, busy, BATCH - 1)
    with index_role(running) as indexer:
        eventually(lambda: indexer.taken and len(indexer.came) == 4)
        write(running, [quiet], 1)
        eventually(lambda: quiet in indexer.came)
        indexer.open.set()
        eventually(lambda: not waiting(running))
    assert indexer.taken.index(quiet) == 1


def test_small_tenants_do_not_each_wait_for_a_chunk_of_a_backfill(running):
    small, busy = [running.tenant() for _ in range(8)], [running.tenant() for _ in range(3)]
    write(running, busy, TURN)
    with index_role(running) as indexer:
        eventually(lambda: indexer.taken and len(indexer.came) == 3)
        write(running, small, 1)
        eventually(lambda: indexer.came.issuperset(small))
        indexer.open.set()
        eventually(lambda: not waiting(running))
    assert set(indexer.taken[1:9]) == set(small)


async def test_an_endless_run_of_small_jobs_gets_half_of_the_encoder():
    lock, order = FairLock(), []

    async def ask(party, work):
        while True:
            async with lock.hold(party, work):
                order.append(party)
                await asyncio.sleep(0)

    askers = [asyncio.create_task(ask(*job)) for job in [("few", 10)] * 8 + [("backfill", 500)] * 4]
    while order.count("backfill") < 10:  # noqa: ASYNC110
        await asyncio.sleep(0)
    for asker in askers:
        asker.cancel()
    await asyncio.wait(askers)
    assert abs(order.count("few") - 500) <= 8
    async with asyncio.timeout(90), lock.hold("few", 1):  # Those that were cancelled have let go.
        pass


@pytest.mark.parametrize("hangs", [True, False])
def test_a_tenant_whose_shard_hangs_or_fails_holds_up_no_other(running, hangs):
    unlucky, other = running.tenant(), running.tenant()
    number, met, mended = tenant_number(running, unlucky), threading.Event(), threading.Event()

    async def settle(tenant):
        if tenant == number and not mended.is_set():
            met.set()
            if not hangs:
                raise Unavailable("The shard is read-only.")
            await asyncio.to_thread(mended.wait, 120)

    with index_role(running) as indexer:
        indexer.store.settle = settle
        indexer.open.set()
        write(running, [unlucky], 1)
        assert met.wait(90)
        write(running, [other], 3 * TURN)
        eventually(lambda: not waiting(running, other))
        assert waiting(running, unlucky) == 1
        mended.set()
        eventually(lambda: not waiting(running))
