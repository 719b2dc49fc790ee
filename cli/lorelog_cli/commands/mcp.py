from contextlib import suppress
from typing import Annotated

import typer

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings

app = typer.Typer()


@app.command()
def mcp(
    user: Annotated[str | None, typer.Option(help="Whose memory. Else LORELOG_USER_ID, or the token's user.")] = None,
    scope: Annotated[str | None, typer.Option(help="Where to remember. Else LORELOG_SCOPE, or `general`.")] = None,
) -> None:
    """Serve one user's memory to an MCP client on standard input and output. Needs LORELOG_API_KEY."""
    from lorelog.client import Client
    from lorelog.transport import ClientSettings

    try:
        from lorelog.adapters.mcp import serve_stdio
    except ImportError as error:
        raise Halt(str(error)) from None
    settings = Settings.load().section(ClientSettings)
    with Client() as client, suppress(KeyboardInterrupt):
        serve_stdio(client, settings.user_id if user is None else user, scope or settings.scope)
