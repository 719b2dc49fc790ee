import asyncpg
import pytest

from lorelog_schemas.errors import Halt
from tests.support.deployment import event


@pytest.fixture(scope="module")
def tenant_ids(pipeline):
    names = [pipeline.tenant(), pipeline.tenant()]
    pipeline.ingested([event(name, text=name, **bad) for name in names for bad in ({}, {"amount": "NaN"})])
    return {name: pipeline.value("select id from tenants where name = $1", name) for name in names}


@pytest.fixture
async def reader(pipeline):
    db = await asyncpg.connect(pipeline.settings.database_reader_url)
    yield db
    await db.close()


def test_two_tenants_alternate_on_one_connection_without_any_filter(pipeline, tenant_ids):
    async def read(tenant):
        async with pipeline.database.reader(tenant) as db:
            seen = "select text from user_actions union all select tenant_name from dead_letters"
            return [row[0] for row in await db.fetch(seen)], await db.fetchval("select pg_backend_pid()")

    results = [(name, *pipeline.call(read(tenant))) for name, tenant in [*tenant_ids.items()] * 3]
    assert all(seen == [name, name] for name, seen, _ in results)
    assert len({connection for *_, connection in results}) == 1


async def test_the_reader_sees_nothing_without_a_tenant_also_after_it_had_one(reader, tenant_ids):
    async with reader.transaction():
        await reader.execute(f"set local lorelog.tenant = {min(tenant_ids.values())}")
        assert await reader.fetchval("select count(*) from users") == 1
    for table in "user_actions", "users", "tenants", "pending", "dead_letters":
        assert await reader.fetchval(f"select count(*) from {table}") == 0


async def test_every_table_that_the_reader_may_read_has_forced_row_security(reader, tenant_ids):
    exposed = await reader.fetch(
        "select relname from pg_class where relnamespace = 'public'::regnamespace and relkind in ('r', 'p') "
        "and has_table_privilege(oid, 'select') and not (relrowsecurity and relforcerowsecurity)"
    )
    assert [name for (name,) in exposed] == ["vector_indexes"]  # which holds no tenant's data


@pytest.mark.parametrize(
    "statement",
    [
        "select from user_actions_2026_03",
        "select from ledger",
        "select from outbox",
        "select hash_key from installation",
        "delete from user_actions",
        "select ensure_month('2001-01-01')",
    ],
)
async def test_what_the_reader_may_not_do(reader, tenant_ids, statement):
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await reader.execute(statement)


@pytest.mark.parametrize(
    "statement", ["delete from ledger", "update installation set hash_key = ''", "drop table users"]
)
def test_what_the_writer_may_not_do(pipeline, statement):
    with pytest.raises(Halt, match=r"permission denied|must be owner"):
        pipeline.rows(statement)


def test_no_role_is_a_superuser_and_migrate_refuses_a_reader_that_could_see_everything(pipeline):
    assert (
        pipeline.value("select count(*) from pg_roles where rolname ~ '^lorelog_' and not (rolsuper or rolbypassrls)")
        >= 3
    )
    refused = pipeline.cli("migrate", check=False, database_reader_url=pipeline.settings.database_url)
    assert (refused.returncode, "bypass row-level security" in refused.stderr) == (1, True)
