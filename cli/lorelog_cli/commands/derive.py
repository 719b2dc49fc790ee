from typing import Annotated

import typer

from lorelog_cli.output import AsJson, show, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_sinks.knowledge.extractions import Failure, list_failures, retry_failures
from lorelog_sinks.knowledge.work import rebuild_people, rebuild_tenant
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.tenants import all_tenants, require_tenant

app = typer.Typer(help="Rebuild preferences, facts and habits, and deal with failed extractions.")
TenantName = Annotated[str | None, typer.Option(help="Only this tenant.")]


@app.command()
def rebuild(
    tenant: TenantName = None,
    user: Annotated[str | None, typer.Option(help="Only this person. Needs --tenant.")] = None,
    as_json: AsJson = False,
) -> None:
    """Derive everything again from the stored events, as after changing a setting. No model is asked again.

    It queues the work for the derive role. Reads of preferences and facts give the new result at once.
    """
    if user is not None and tenant is None:
        raise typer.BadParameter("--user needs --tenant")

    async def work(_: Settings, database: Database) -> int:
        async with database.writer() as db:
            tenants = await all_tenants(db) if tenant is None else [await require_tenant(db, tenant)]
            person = None if user is None else await find_person(db, tenants[0].id, user)
        if user is None:
            return sum([await rebuild_tenant(database, each) for each in tenants])
        if person is None:
            raise Rejected(f"The tenant `{tenant}` has no such user.")
        await rebuild_people(database, tenants[0], person.uids.values())
        return len(person.uids)

    show({"users": with_database(work)}, as_json)


@app.command()
def failures(
    tenant: TenantName = None, limit: Annotated[int, typer.Option(min=1, max=10**6)] = 100, as_json: AsJson = False
) -> None:
    """List the messages whose extraction failed for good, the latest first."""

    async def work(_: Settings, database: Database) -> list[Failure]:
        async with database.writer() as db:
            return await list_failures(db, await _tenant_id(db, tenant), limit)

    show_items(with_database(work), as_json)


@app.command()
def retry(tenant: TenantName = None, as_json: AsJson = False) -> None:
    """Queue those messages again."""

    async def work(_: Settings, database: Database) -> int:
        async with database.writer() as db:
            return await retry_failures(db, await _tenant_id(db, tenant))

    show({"queued": with_database(work)}, as_json)


async def _tenant_id(db: Connection, name: str | None) -> int | None:
    return None if name is None else (await require_tenant(db, name)).id
