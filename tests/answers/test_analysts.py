import secrets
from datetime import datetime
from urllib.parse import urlsplit

import asyncpg
import pytest

from lorelog_schemas.errors import Rejected
from lorelog_sinks.postgres.analysts import bind_analyst
from lorelog_sinks.postgres.tenants import require_tenant


@pytest.fixture
def role(api):
    """A new PostgreSQL role with an awkward name, and a way to connect as it."""
    name, password = f"Ana lyst;{secrets.token_hex(4)}", secrets.token_hex(8)
    url = urlsplit(api.deployment.settings.database_url)
    api.deployment.rows(f"create role \"{name}\" login password '{password}'", superuser=True)
    place = {"host": url.hostname, "port": url.port, "database": url.path[1:]}
    yield name, lambda: asyncpg.connect(user=name, password=password, **place)
    api.deployment.rows(f'drop owned by "{name}"', superuser=True)
    api.deployment.rows(f'drop role "{name}"', superuser=True)


async def test_a_role_reads_one_tenant_and_nothing_else(api, tenant, role):
    (name, connect), other = role, api.tenant()
    tenant.store({"amount": "10.50", "timestamp": "2026-04-01T00:30+08:00", "scope": "sales"}, {"scope": "hr"})
    other.store({"amount": 0, "scope": "sales"})
    api.deployment.cli("analyst", "bind", name, "--tenant", tenant.name, "--scope", "sales")
    listed = api.deployment.cli_json("analyst", "list")["items"]
    assert {"role": name, "tenant_id": tenant.name, "scopes": ["sales"]} in listed
    db = await connect()
    try:
        await db.execute(f"set lorelog.tenant = {api.deployment.value('select max(id) from tenants')}")
        # The other tenant's amount would fail this division, if the condition ever saw it.
        [row] = await db.fetch("select * from analyst_actions where 1 / coalesce(amount, 1) > 0")
        assert (row["tenant_id"], row["user_id"], str(row["amount"])) == (tenant.name, "li_na", "10.50")
        assert row["local_time"] == datetime.fromisoformat("2026-04-01T00:30")
        assert "uid" not in dict(row)

        open_to_it = await db.fetch(
            "select relname::text from pg_class"
            " where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v')"
            " and (has_any_column_privilege(oid, 'select, insert, update') or has_table_privilege(oid, 'delete'))"
            " union all select proname::text from pg_proc"
            " where pronamespace = 'public'::regnamespace and prosecdef and has_function_privilege(oid, 'execute')"
            " and (prorettype <> 'boolean'::regtype or pronargs > 0)"  # A bare yes or no tells of no tenant.
        )
        assert [name for (name,) in open_to_it] == ["analyst_actions"]
        with pytest.raises(asyncpg.PostgresError):
            await db.execute("delete from analyst_actions")

        api.deployment.cli("analyst", "unbind", name)
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await db.fetch("select * from analyst_actions")
    finally:
        await db.close()


def test_a_role_that_the_view_could_not_confine_is_refused(api, tenant, role):
    deployment, (name, _) = api.deployment, role

    async def bind(role_name):
        async with deployment.database.session("database_owner_url") as db:
            await bind_analyst(db, role_name, await require_tenant(db, tenant.name), None)

    deployment.rows(f'grant lorelog_reader to "{name}" with inherit false', superuser=True)
    for powerful in name, "lorelog_reader", "lorelog_writer", "lorelog_owner":
        with pytest.raises(Rejected, match="would not confine"):
            deployment.call(bind(powerful))
    with pytest.raises(Rejected, match="CREATE ROLE"):
        deployment.call(bind("nobody"))
