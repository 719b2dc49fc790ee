from typing import Annotated

import msgspec
import typer

from lorelog_cli.output import AsJson, show, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.api.credentials import Key, KeyRole, NewKey
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres import keys
from lorelog_sinks.postgres.audit import record_operator
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.tenants import require_tenant

app = typer.Typer(help="Create, list and revoke API keys.")
TenantName = Annotated[str, typer.Option("--tenant", help="The tenant's name.")]


@app.command()
def create(
    tenant_id: TenantName,
    role: Annotated[KeyRole, typer.Option()],
    scope: Annotated[list[str] | None, typer.Option(help="May be repeated. The default is `general`.")] = None,
    all_scopes: Annotated[bool, typer.Option("--all-scopes", help="Every scope, as an admin key has.")] = False,
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    as_json: AsJson = False,
) -> None:
    """Create a key, and print it this once."""

    async def work(_: Settings, database: Database) -> NewKey:
        async with database.transaction() as db:
            tenant = await require_tenant(db, tenant_id)
            key = await keys.create_key(db, tenant, role, scope or (), all_scopes=all_scopes, name=name)
            await record_operator(db, tenant, "create_key", key.key_id)
            return key

    show(_fields(with_database(work), as_json), as_json)


@app.command("list")
def list_keys(tenant_id: TenantName, as_json: AsJson = False) -> None:
    """List a tenant's keys, without their secrets."""

    async def work(_: Settings, database: Database) -> list[Key]:
        async with database.writer() as db:
            return await keys.list_keys(db, await require_tenant(db, tenant_id))

    show_items([_fields(key, as_json) for key in with_database(work)], as_json)


@app.command()
def revoke(
    key: Annotated[str, typer.Argument(help="The key_id, or the key itself.")],
    tenant_id: Annotated[str | None, typer.Option("--tenant", help="Refuse unless the key is this tenant's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Revoke a key and its tokens, at once on every replica."""

    async def work(settings: Settings, database: Database) -> Key | None:
        async with database.transaction() as db:
            found = await (keys.key_by_secret if key.startswith(keys.PREFIX) else keys.key_by_id)(db, key)
            if found is None or tenant_id not in (None, found[0].name):
                raise Rejected("There is no such key. `lorelog key list` shows the ids.")
            tenant, known = found
            await record_operator(db, tenant, "revoke_key", known.key_id)
            return await keys.revoke_key(db, tenant, known.key_id)

    if revoked := with_database(work):
        show(_fields(revoked, as_json), as_json)


def _fields(key: Key, as_json: bool) -> dict[str, object]:
    fields = msgspec.structs.asdict(key)
    return fields if as_json else fields | {"scopes": key.scopes or "(all)"}
