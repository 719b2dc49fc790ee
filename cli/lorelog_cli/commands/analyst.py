from typing import Annotated

import typer

from lorelog_cli.output import AsJson, show, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.analysts import Analyst, all_analysts, bind_analyst, unbind_analyst
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.tenants import require_tenant

app = typer.Typer(help="Let PostgreSQL roles read one tenant through the view analyst_actions.")
Role = Annotated[str, typer.Argument(help="An existing PostgreSQL role.")]


@app.command()
def bind(
    role: Role,
    tenant: Annotated[str, typer.Option(help="The only tenant that the role will see.")],
    scope: Annotated[list[str] | None, typer.Option(help="Only this scope; may be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Bind a role to a tenant, in place of any earlier binding."""

    async def work(_: Settings, database: Database) -> None:
        async with database.session("database_owner_url") as db:
            await bind_analyst(db, role, await require_tenant(db, tenant), scope or None)

    with_database(work)
    show(Analyst(role, tenant, scope or None)._asdict(), as_json)


@app.command()
def unbind(role: Role, as_json: AsJson = False) -> None:
    """Take a role's access away."""

    async def work(_: Settings, database: Database) -> None:
        async with database.session("database_owner_url") as db:
            await unbind_analyst(db, role)

    with_database(work)
    show({"unbound": role}, as_json)


@app.command("list")
def list_analysts(as_json: AsJson = False) -> None:
    """List the bound roles."""

    async def work(_: Settings, database: Database) -> list[Analyst]:
        async with database.writer() as db:
            return await all_analysts(db)

    show_items([analyst._asdict() for analyst in with_database(work)], as_json)
