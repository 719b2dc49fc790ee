"""A page costs what it returns, however much its user has. Counted in rows read, not in time."""

import pytest

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.actions import newest_actions
from lorelog_sinks.postgres.filters import EVERYTHING, Visibility
from lorelog_sinks.postgres.profiles import attributes
from lorelog_sinks.postgres.search import matching
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_sinks.postgres.timelines import timelines
from tests.support.deployment import deployment

# Two users have half of the rows, and thousands have one each. One target has half of the rows too.
FILL = """
    insert into user_actions (uid, seq, version, occurred_at, tenant, searchable, event_id, action_type, scope,
                              target_id)
    select case when n % 4 < 2 then n % 4 else n end, n, n, '2024-01-01'::timestamptz + n * interval '10 minutes',
           1, false, n, 'view', 'general', case when n % 2 = 0 then 'home' else 'PO-' || n / 20 end
    from generate_series(1, 50000) n"""
READ = "select sum(seq_tup_read + idx_tup_fetch) from pg_stat_xact_user_tables where relname like 'user_actions_%'"

PLANS = "select coalesce(sum(custom_plans), 0) from pg_prepared_statements where statement ~ 'user_actions[ ]'"


@pytest.fixture(scope="module")
def filled(servers):
    with deployment(servers, vectors=False) as made:
        made.tenant("bank_a")
        made.rows("select ensure_month(make_date(2024, month, 1)) from generate_series(1, 12) month")
        made.rows(FILL)
        made.rows("analyze", superuser=True)
        yield made


@pytest.mark.parametrize(
    ("others", "filters", "most"),
    [
        (None, Filters(), 200),
        (None, Filters(until="2024-06-15", action_type="view"), 200),
        (EVERYTHING, Filters(), 5000),
    ],
)
def test_rows_read_for_a_page(filled, others, filters, most):
    async def read():
        async with filled.database.reader(1) as db:
            tenant, before = await require_tenant(db, "bank_a"), await db.fetchval(READ)
            visible = Visibility(1, (0, 1), EVERYTHING, others)
            assert len(await newest_actions(db, Hasher(b"key"), tenant, visible, filters, 50)) == 50
            return await db.fetchval(READ) - before

    assert max(filled.call(read()) for _ in range(8)) <= most  # PostgreSQL may change its plan after five calls.


def test_what_recall_reads_is_not_planned_again_and_goes_by_the_target(filled):
    visible, wanted = Visibility(1, (1,), EVERYTHING), Filters(target_id="PO-7")

    async def read():
        async with filled.database.reader(1) as db:
            tenant, rows, plans = await require_tenant(db, "bank_a"), await db.fetchval(READ), await db.fetchval(PLANS)
            timeline = await timelines(db, tenant, visible, ["PO-7", "PO-none"], 20)
            assert [action.event_id for action in timeline] == ["157", "153", "149", "145", "141"]
            assert await newest_actions(db, Hasher(b"key"), tenant, visible, wanted, 20) == timeline
            assert await matching(db, tenant, visible, wanted) == {}
            assert await attributes(db, visible) == []
            return await db.fetchval(READ) - rows, await db.fetchval(PLANS) - plans

    rows, plans = filled.call(read())
    assert rows < 100
    assert plans == 0


def test_a_busy_target_is_read_by_way_of_a_small_person(filled):
    async def read():
        async with filled.database.reader(1) as db:
            tenant, before = await require_tenant(db, "bank_a"), await db.fetchval(READ)
            visible = Visibility(1, (49_998,), EVERYTHING)
            timeline = await timelines(db, tenant, visible, ["home"], 20)
            assert await newest_actions(db, Hasher(b"key"), tenant, visible, Filters(target_id="home"), 20) == timeline
            return [action.event_id for action in timeline], await db.fetchval(READ) - before

    found, rows = filled.call(read())
    assert found == ["49998"]
    assert rows < 5000  # of 25,000
