from contextlib import aclosing, suppress
from typing import Annotated

import msgspec
import typer

from lorelog_cli.output import AsJson, describe_change, note, print_json
from lorelog_cli.running import with_database
from lorelog_schemas.changes import Change
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.follow import follow
from lorelog_sinks.postgres.database import Database

app = typer.Typer()


@app.command()
def tail(
    tenant: Annotated[str | None, typer.Option(help="Only this tenant's.")] = None,
    user: Annotated[str | None, typer.Option(help="Only those made under this user id.")] = None,
    from_beginning: Annotated[bool, typer.Option("--from-beginning", help="All that Kafka holds, too.")] = False,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    as_json: AsJson = False,
) -> None:
    """Follow the changes that are announced, one a line, until interrupted."""

    async def work(settings: Settings, _: Database) -> None:
        topic, shown = settings.changes_topic, 0
        batches = follow(settings, topic, from_beginning=from_beginning, started=lambda: note(f"Following {topic}."))
        async with aclosing(batches):
            async for values in batches:
                for change in map(_read, values):
                    if change and tenant in (None, change.tenant_id) and user in (None, change.user_id):
                        print_json(change) if as_json else print(describe_change(change), flush=True)
                        if (shown := shown + 1) == count:
                            return

    with suppress(KeyboardInterrupt):
        with_database(work)


def _read(value: bytes) -> Change | None:
    try:
        return msgspec.json.decode(value, type=Change)
    except (msgspec.DecodeError, UnicodeDecodeError):
        note("Skipped a message that is not a change.")
        return None
