import typer

from lorelog_cli.output import AsJson, show
from lorelog_cli.running import with_database

app = typer.Typer()


@app.command()
def migrate(as_json: AsJson = False) -> None:
    """Create or upgrade the schema, the topics and the vector index."""
    from lorelog_streams.provision import set_up

    show(with_database(set_up, guarded=False), as_json)
