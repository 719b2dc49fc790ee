from typing import Annotated

import typer

from lorelog_cli.output import AsJson, show
from lorelog_cli.running import with_database
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.status import Status, read_status

app = typer.Typer()


@app.command()
def status(
    tenant: Annotated[str | None, typer.Option(help="Count for one tenant. Lag and notifications are shared.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what is stored and what waits. In an outage, show what can still be read, and exit with 1."""

    async def work(settings: Settings, database: Database) -> Status:
        async with Inspector(settings) as inspector:
            return await read_status(settings, database, inspector, tenant)

    show(result := with_database(work, guarded=False), as_json)
    raise typer.Exit(1 if result.problems else 0)
