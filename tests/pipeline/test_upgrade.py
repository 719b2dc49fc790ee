"""Later migrations keep what the first release stored."""

import asyncio
import shutil

from lorelog_schemas.api.actions import Filters
from lorelog_sinks.postgres import installation
from lorelog_sinks.postgres.actions import newest_actions
from lorelog_sinks.postgres.filters import EVERYTHING, Visibility
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.reserved_ids import reserved_prefixes
from lorelog_sinks.postgres.tenants import require_tenant

FIRST_RELEASE = 8  # migrations
# Plain SQL, because today's code may need today's schema.
STORED = """
    insert into tenants (name, timezone) values ('bank_a', 'Asia/Shanghai');
    insert into users (tenant, uid, seq, version, actions, external_id, person)
    values (1, 1, 4, 8, 4, 'wechat:w1', 'p_1'), (1, 2, 4, 8, 4, 'feishu:f1', 'p_1');
    select ensure_month(make_date(2026, month, 1)) from generate_series(1, 4) month;
    insert into user_actions (uid, seq, version, occurred_at, tenant, searchable, event_id, action_type, text, scope)
    select uid, seq, 2 * seq + uid - 2, make_timestamptz(2026, seq::integer, uid, 12, 0, 0, 'UTC'), 1, kind = 'note',
           kind || uid, kind, '我常坐高铁', 'general'
    from generate_series(1, 2) uid,
         unnest('{note,preference,profile,payment}'::text[]) with ordinality kinds (kind, seq);
    insert into ledger (key, digest, uid, occurred_at, "offset", tenant, partition, source)
    select md5(event_id)::uuid, version, uid, occurred_at, version, 1, 0, 1 from user_actions;
    insert into tombstones values ('\\x01', now());
    insert into outbox (count, changes) values (1, '\\x02');
    insert into pending (stage, tenant, uid, seq, occurred_at)
    select 'index', 1, uid, seq, occurred_at from user_actions where searchable;
    insert into extractions (tenant, uid, seq, occurred_at, scope)
    select 1, uid, seq, occurred_at, scope from user_actions where searchable;
"""
TABLES = """
    select table_name, string_agg(quote_ident(column_name), ', ' order by ordinal_position)
    from information_schema.columns where table_schema = current_schema() and table_name <> 'migrations' group by 1"""


def test_later_migrations_keep_the_rows_of_the_first_release(deploy, tmp_path, monkeypatch):
    made, migrations = deploy(migrated=False), sorted(installation.MIGRATIONS.glob("*.sql"))

    async def store():
        async with made.database.transaction() as db:
            await db.execute(STORED)

    def contents():
        return {
            table: made.rows(f"select row({columns})::text from {table} order by 1", superuser=True)
            for table, columns in tables
        }

    async def read(*types):
        hasher = (await installation.load_installation(made.database)).hasher
        async with made.database.reader(1) as db:
            tenant, person = await require_tenant(db, "bank_a"), Visibility(1, (1, 2), EVERYTHING)
            actions = await newest_actions(db, hasher, tenant, person, Filters(action_type=list(types)), 10)
            return [action.event_id for action in actions], await reserved_prefixes(db, tenant)

    for path in migrations[:FIRST_RELEASE]:
        shutil.copy(path, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(installation, "MIGRATIONS", tmp_path)
        made.call(installation.migrate(made.database))
    made.call(store())
    tables = made.rows(TABLES, superuser=True)
    before = contents()
    assert len(before["user_actions"]) == 8

    assert made.call(installation.migrate(made.database)) == [path.stem for path in migrations[FIRST_RELEASE:]]
    assert contents() == before
    assert made.call(read("note", "payment")) == (["payment2", "payment1", "note2", "note1"], ("business:",))


def test_a_migration_waits_for_running_batches(deploy):
    made = deploy(migrated=False)
    waiting = "select count(*) from pg_locks where not granted and pg_backend_pid() = any(pg_blocking_pids(pid))"

    async def migrate_during_a_batch():
        async with made.database.transaction() as batch:
            await batch.execute(f"select pg_advisory_xact_lock_shared({Lock.INGEST}, 0)")
            migration = asyncio.create_task(installation.migrate(made.database))
            while not await batch.fetchval(waiting):
                assert not migration.done()
                await asyncio.sleep(0.05)
        return await migration

    assert made.call(migrate_during_a_batch())[0] == "001_pipeline"
