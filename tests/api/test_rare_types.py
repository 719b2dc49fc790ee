"""Listing by type goes by a partial index and by habits' samples. It must be exact, and read few rows."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.api.answers import AggregateRequest
from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.knowledge.mining import mine_batch
from lorelog_sinks.postgres.actions import newest_actions
from lorelog_sinks.postgres.filters import EVERYTHING, View, Visibility, listed
from lorelog_sinks.postgres.tenants import require_tenant
from lorelog_sinks.postgres.totals import totals
from tests.api.test_plans import READ
from tests.support.deployment import deployment

START = datetime(2024, 1, 1, tzinfo=UTC)
HASHER = Hasher(b"key")
# Times are shuffled, and many are shared. `view` overflows its samples in both scopes, and `payment` in one.
FILL = """
    insert into user_actions (uid, seq, version, occurred_at, tenant, searchable, event_id, action_type, scope, amount)
    select $1::bigint, n, n, '2024-01-01'::timestamptz + n * 7919 % 8009 * interval '1 hour 1 microsecond', 1, false,
           $1::bigint || '-' || n,
           case when n % 997 = 0 then 'refund' when n % 500 = 1 then ($4::text[])[n / 500 % 6 + 1]
                when n % 11 = 0 then 'payment' else 'view' end,
           case when n % 5 = 0 then 'sales' else 'general' end, n
    from generate_series($2::integer, $3::integer) n"""
COUNT = """
    insert into users (tenant, uid, seq, actions, external_id) values (1, $1::bigint, $2, $2, 'u' || $1::bigint)
    on conflict (tenant, uid) do update set seq = $2, actions = $2"""
# To the planner, a user then has about one row.
CROWD = """
    insert into user_actions (uid, seq, version, occurred_at, tenant, searchable, event_id, action_type, scope)
    select n, 1, 1, '2024-01-01'::timestamptz + n * interval '10 minutes', 1, false, n, 'view', 'general'
    from generate_series(10, 50000) n"""
SAMPLED, BEHIND, UNSAMPLED = 1, 2, 3


@pytest.fixture(scope="module")
def filled(servers):
    def add(uid, first, last):
        made.rows(FILL, uid, first, last, sorted(PERSONAL_TYPES))
        made.rows(COUNT, uid, last)

    async def sample():
        async with made.database.writer() as db:
            tenant, after = await require_tenant(db, "bank_a"), -1
        while after is not None:
            after = await mine_batch(made.database, tenant, after, 600)

    with deployment(servers, vectors=False) as made:
        made.tenant("bank_a")
        made.rows("select ensure_month(make_date(2024, month, 1)) from generate_series(1, 12) month")
        add(SAMPLED, 1, 19_900)
        add(BEHIND, 1, 1000)
        made.call(sample())
        add(SAMPLED, 19_901, 20_050)
        add(BEHIND, 1001, 3000)
        add(UNSAMPLED, 1, 3000)
        made.rows(CROWD)
        made.rows("analyze", superuser=True)
        yield made


def listing(filled, visible, filters, limit, before=None):
    """The ids, and how many rows were read for them."""

    async def read():
        async with filled.database.reader(1) as db:
            tenant, already = await require_tenant(db, "bank_a"), await db.fetchval(READ)
            actions = await newest_actions(db, HASHER, tenant, visible, filters, limit, before)
            return [action.event_id for action in actions], await db.fetchval(READ) - already

    return filled.call(read())


@pytest.mark.parametrize("types", ["refund", "never", "payment", "note", "fact", ["profile", "refund", "message"]])
def test_a_rare_type_is_found_without_reading_the_history(filled, types):
    found, read = listing(filled, Visibility(1, (SAMPLED,), EVERYTHING), Filters(action_type=types), 50)
    assert bool(found) == (types != "never")
    assert read < 500


def test_pages_and_sums_equal_a_plain_filter(filled):
    rng, kinds = random.Random(1), ["view", "payment", "refund", "never", *sorted(PERSONAL_TYPES)]
    columns = "occurred_at, event_id, uid, action_type, scope, amount"
    rows = filled.rows(f"select {columns} from user_actions where uid < 10 order by 1 desc, 2 desc")

    async def total(visible, request):
        async with filled.database.reader(1) as db:
            [(found, _)], _ = await totals(db, HASHER, await require_tenant(db, "bank_a"), visible, request, 9, None)
            return found.count, found.sum

    for _ in range(120):
        uids = rng.choice([(SAMPLED,), (SAMPLED,), (BEHIND,), (SAMPLED, BEHIND, UNSAMPLED)])
        view = rng.choice([EVERYTHING, View(frozenset({"sales"}), None), View(None, frozenset({"payment", "note"}))])
        since, until = sorted(START + timedelta(hours=rng.randrange(-4000, 12_000)) for _ in range(2))
        types = rng.choice([rng.choice(kinds[:3]), kinds[:2], rng.choices(kinds, k=3)])
        least, limit = Decimal(rng.choice([0, 0, 19_000])), rng.choice([1, 50, 1500])
        fields = {"action_type": types, "since": since.isoformat(), "until": until.isoformat(), "amount_gte": least}
        expected = [
            (at, event_id, amount)
            for at, event_id, uid, kind, scope, amount in rows
            if uid in uids and kind in listed(types) and view.allows(scope, kind)
            if since <= at < until and amount >= least
        ]
        visible, skipped = Visibility(1, uids, view), rng.choice([0, rng.randrange(len(expected) + 1)])
        found, _ = listing(filled, visible, Filters(**fields), limit, expected[skipped - 1][:2] if skipped else None)
        assert found == [event_id for _, event_id, _ in expected[skipped:][:limit]]
        amounts = [amount for _, _, amount in expected[:limit]]
        assert filled.call(total(visible, AggregateRequest(last=limit, **fields))) == (len(amounts), sum(amounts))
