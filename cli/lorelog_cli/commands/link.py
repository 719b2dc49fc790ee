from typing import Annotated

import typer

from lorelog_cli.erasing import exact_id, open_eraser, with_installation
from lorelog_cli.output import AsJson, note, show
from lorelog_schemas.api.privacy import Identities
from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import Installation

app = typer.Typer()


@app.command()
def link(
    user_id: Annotated[str, typer.Argument(callback=exact_id)],
    other_id: Annotated[str, typer.Argument(callback=exact_id)],
    tenant: Annotated[str, typer.Option(callback=exact_id)],
    undo: Annotated[bool, typer.Option("--undo", help="Unlink: OTHER_ID leaves, and all other ids stay.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make one person of two ids, and print all their ids."""
    from lorelog_sinks.postgres.audit import record_operator
    from lorelog_sinks.postgres.tenants import require_tenant
    from lorelog_sinks.privacy import links

    async def work(settings: Settings, database: Database, installation: Installation) -> Identities:
        async with database.writer() as db:
            owner = await require_tenant(db, tenant)
            await record_operator(db, owner, "unlink" if undo else "link", about=[user_id, other_id])
        if undo:
            result = await links.unlink(settings, database, installation, owner, user_id, other_id)
        else:
            result = await links.link(database, installation.hasher, owner, user_id, other_id)
        async with open_eraser(settings, database, installation) as eraser:
            try:
                await eraser.send_journal()
            except Unavailable as error:
                note(f"It is done, and the api role will put it in the journal later. {error}")
        return result

    show(with_installation(work), as_json)
