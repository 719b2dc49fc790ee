"""What the API's own statements return when they forget the tenant."""

import pytest

from lorelog_schemas.api.actions import Filters
from lorelog_sinks.postgres.actions import ledger_keys, newest_actions
from lorelog_sinks.postgres.filters import EVERYTHING, Visibility
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.tenants import require_tenant
from tests.support.oidc import Issuer

READABLE_WITH_TENANT = """
    select attrelid::regclass::text, relrowsecurity and relforcerowsecurity
    from pg_attribute join pg_class on pg_class.oid = attrelid
    where attname = 'tenant' and relkind in ('r', 'p') and has_any_column_privilege(attrelid, 'select')"""


@pytest.fixture
def pair(api):
    tenants = api.tenant(), api.tenant()
    for tenant in tenants:
        tenant.store({"event_id": "same", "text": tenant.name})
        Issuer().serve(tenant)

    async def find():
        async with api.deployment.database.writer() as db:
            return [await require_tenant(db, tenant.name) for tenant in tenants]

    return api.deployment.call(find())


def test_no_table_shows_the_reader_a_foreign_row(api, pair):
    async def look(tenant):
        async with api.deployment.database.reader(tenant.id) as db:
            tables = dict(await db.fetch(READABLE_WITH_TENANT))
            assert all(tables.values()), tables
            return {name: {row[0] for row in await db.fetch(f"select distinct tenant from {name}")} for name in tables}

    for tenant in pair * 2:  # They take turns on one pooled connection.
        seen = api.deployment.call(look(tenant))
        assert set().union(*seen.values()) == {tenant.id}
        assert all(seen[name] for name in ("user_actions", "users", "api_keys", "oidc_providers", "memory_audit_log"))


def test_listing_without_any_filter_gives_nothing_foreign(api, pair, monkeypatch):
    monkeypatch.setattr(Visibility, "condition", lambda *_: "true")
    database, (own, foreign) = api.deployment.database, pair

    async def look():
        hasher = (await load_installation(database)).hasher
        async with database.reader(own.id) as db:
            listed = await newest_actions(
                db, hasher, own, Visibility(own.id, (), EVERYTHING, EVERYTHING), Filters(), 99
            )
            located = await db.fetch("select * from locate_events($1)", ledger_keys(hasher, foreign, ["same"]))
        return [action.text for action in listed], located

    assert api.deployment.call(look()) == ([own.name], [])
