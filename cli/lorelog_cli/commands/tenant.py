from typing import Annotated

import typer

from lorelog_cli.erasing import exact_id
from lorelog_cli.output import AsJson, show, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.events import Tenant
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.audit import record_operator
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.keys import create_key
from lorelog_sinks.postgres.reserved_ids import change_prefixes, reserved_prefixes
from lorelog_sinks.postgres.tenants import all_tenants, create_tenant, require_tenant

app = typer.Typer(help="Create and list tenants, and reserve their event ids.")


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="What events give as tenant_id.")],
    timezone: Annotated[str, typer.Option(help="For times without an offset, and calendar periods.")] = "UTC",
    currency: Annotated[str | None, typer.Option(help="For amounts that name none.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a tenant, and print its first admin key."""

    async def work(_: Settings, database: Database) -> dict[str, str | None]:
        async with database.transaction() as db:
            tenant = await create_tenant(db, name, timezone, currency)
            key = await create_key(db, tenant, "admin")
            await record_operator(db, tenant, "create_key", key.key_id)
            return _fields(tenant) | {"api_key": key.api_key, "key_id": key.key_id}

    show(with_database(work), as_json)


@app.command("list")
def list_tenants(as_json: AsJson = False) -> None:
    """List the tenants."""

    async def work(_: Settings, database: Database) -> list[Tenant]:
        async with database.writer() as db:
            return await all_tenants(db)

    show_items([_fields(tenant) for tenant in with_database(work)], as_json)


@app.command()
def reserve(
    name: Annotated[str, typer.Argument(help="The tenant.")],
    prefix: Annotated[list[str] | None, typer.Option(help="Such as approval-. May be repeated.")] = None,
    release: Annotated[list[str] | None, typer.Option(help="A prefix to give up. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Keep event ids with these beginnings from users and agents, and print all that are reserved."""
    for text in *(prefix or ()), *(release or ()):
        exact_id(text)

    async def work(_: Settings, database: Database) -> tuple[str, ...]:
        async with database.transaction() as db:
            tenant = await require_tenant(db, name)
            if prefix or release:
                await change_prefixes(db, tenant, prefix or [], release or [])
                await record_operator(db, tenant, "reserve_ids")
            return await reserved_prefixes(db, tenant)

    show({"tenant_id": name, "reserved_prefixes": list(with_database(work))}, as_json)


def _fields(tenant: Tenant) -> dict[str, str | None]:
    return {"tenant_id": tenant.name, "timezone": tenant.zone.key, "currency": tenant.currency}
