"""A step of a queue costs what it takes, however long the queue is. Counted in rows read, not in time."""

from contextlib import asynccontextmanager
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from lorelog_schemas.knowledge.settings import ExtractionSettings, KnowledgeSettings
from lorelog_sinks.knowledge.extractions import lease
from lorelog_sinks.knowledge.folding import fold_batch, tenants_with_work
from lorelog_sinks.postgres import embedding_queue as queue
from lorelog_sinks.postgres.generations import activate_building, add_generation, find_generation
from lorelog_sinks.postgres.search import read_standing, without_entry
from lorelog_sinks.postgres.tenants import require_tenant
from tests.support.deployment import deployment

ROWS, BATCH = 40_000, 50
# Tenant 1 has nearly all, and half of that is one user's. Thousands of rows share a moment, as those of a batch do.
QUEUED = """
    select case when n % 1000 = 0 then 2 + n / 1000 % 2 else 1 end as tenant, n % 2 * n as uid, n as seq,
           now() - interval '1 day' + n / 5000 * interval '1 second' as at
    from generate_series($1::integer, $2) n"""
FILL = [
    f"""insert into pending (stage, tenant, uid, seq, occurred_at, queued_at)
        select stage, tenant, uid, seq, at, at from ({QUEUED}) queued, unnest('{{index,derive}}'::text[]) stage""",
    f"""insert into extractions (tenant, uid, seq, occurred_at, due_at, scope)
        select tenant, uid, seq, at, at, 'general' from ({QUEUED}) queued""",
]
READ = """select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class
          where relname like 'pending%' or relname like 'extractions%'"""


@pytest.fixture(scope="module", params=["analysed while empty", "analysed while short", "analysed while long"])
def filled(servers, request):
    with deployment(servers, vectors=False) as made:
        for name in "abc":
            made.tenant(name)
        made.rows("insert into users (tenant, uid, external_id) select 1, n, n from generate_series(0, 99) n")
        for table in "pending", "extractions":
            made.rows(f"alter table {table} set (autovacuum_enabled = off)", superuser=True)
        seen = {"empty": 0, "short": 6, "long": ROWS}[request.param.split()[-1]]
        for statement in FILL:
            made.rows(statement, ROWS - seen + 1, ROWS)
        made.rows("vacuum analyze", superuser=True)
        for statement in FILL:
            made.rows(statement, 1, ROWS - seen)
        yield made


async def find_due(db):
    assert len(await queue.due_tenants(db, "active", datetime.now(UTC), BATCH, or_full=True)) == 3


async def take_oldest(db):
    assert len(await queue.oldest_work(db, "active", 1, BATCH)) == BATCH


async def mark_done(db):
    await add_generation(db, "pgvector", "model", "fingerprint", 3)
    await activate_building(db)
    work = [queue.Work(seq % 2 * seq, seq, datetime.now(UTC)) for seq in range(30_001, 30_001 + BATCH)]
    await queue.mark_done(db, await find_generation(db), 1, work, {})
    assert await db.fetchval("select pg_stat_get_xact_tuples_deleted('pending'::regclass)") >= BATCH


async def search_beside_it(db):
    assert list((await read_standing(db, 1, [7])).unembedded[7]) == [7]
    assert len(await without_entry(db, 1, 7, 0)) == 1


async def find_folding(db):
    assert len(await tenants_with_work(only(db))) == 3


async def fold(db):
    assert await fold_batch(only(db), await require_tenant(db, "a"), KnowledgeSettings(), BATCH) == BATCH


async def lease_in_turn(db):
    turns = [(await lease(db, ExtractionSettings(), after))[0].tenant for after in (0, 1, 2, 3)]
    assert turns == [1, 2, 3, 1]


def only(db):
    """A `Database` of this one connection."""

    @asynccontextmanager
    async def use():
        yield db

    return SimpleNamespace(writer=use, transaction=use)


@pytest.mark.parametrize("plan", ["force_custom_plan", "force_generic_plan"])
@pytest.mark.parametrize(
    "step", [find_due, take_oldest, mark_done, search_beside_it, find_folding, fold, lease_in_turn]
)
def test_rows_read_for_a_step(filled, step, plan):
    async def read():
        async with filled.database.session() as db:  # Closing it rolls the step back.
            await db.transaction().start()
            await db.execute(f"set local plan_cache_mode = {plan}")
            await step(db)
            return await db.fetchval(READ)

    assert 0 < filled.call(read()) <= 8 * BATCH
