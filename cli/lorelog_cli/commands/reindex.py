import sys

import typer

from lorelog_cli.output import AsJson, show
from lorelog_cli.running import with_database
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import load_installation

app = typer.Typer()


@app.command()
def reindex(as_json: AsJson = False) -> None:
    """Rebuild the vectors from PostgreSQL, with the configured model and store. Search goes on meanwhile."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from lorelog_sinks.indexes import Indexes
    from lorelog_streams.reindex import reindex

    columns = SpinnerColumn(), "{task.completed:,} memories embedded", TimeElapsedColumn()
    progress = Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = progress.add_task("", total=None)

    async def work(settings: Settings, database: Database) -> dict[str, object]:
        async with Indexes(settings, await load_installation(database)) as indexes:
            index, embedded = await reindex(settings, database, indexes, lambda count: progress.advance(task, count))
        return {"embedded": embedded, "model": index.model, "vector_store": index.store}

    with progress:
        result = with_database(work)
    show(result, as_json)
