import typer

from lorelog_cli.output import AsJson, note, show
from lorelog_cli.running import with_database

app = typer.Typer()


@app.command()
def flush(as_json: AsJson = False) -> None:
    """Embed what has been published so far, and return when it can be found."""
    from lorelog_streams.flush import flush

    result = with_database(flush)
    if result.notice:
        note(result.notice)
    show({"embedded": result.embedded}, as_json)
