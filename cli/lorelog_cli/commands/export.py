from typing import Annotated

import typer

from lorelog_cli.erasing import exact_id, with_installation
from lorelog_cli.output import AsJson, print_bytes
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import Installation

app = typer.Typer()


@app.command()
def export(
    tenant: Annotated[str, typer.Option(callback=exact_id)],
    user: Annotated[str, typer.Option(callback=exact_id)],
    as_json: AsJson = False,
) -> None:
    """Print all that is stored of a person, always as JSON Lines. `lorelog send` reads it."""
    from lorelog_sinks.postgres.audit import record_operator
    from lorelog_sinks.postgres.filters import EVERYTHING
    from lorelog_sinks.postgres.people import find_person
    from lorelog_sinks.postgres.tenants import require_tenant
    from lorelog_sinks.privacy.export import export_person

    async def work(settings: Settings, database: Database, _: Installation) -> None:
        async with database.writer() as db:
            owner = await require_tenant(db, tenant)
            person = await find_person(db, owner.id, user)
            await record_operator(db, owner, "export", about=[user])
        async for chunk in export_person(settings, database, owner, person, EVERYTHING):
            print_bytes(chunk)

    with_installation(work)
