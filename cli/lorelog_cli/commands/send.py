import asyncio
from datetime import UTC, datetime
from typing import Annotated

import typer

from lorelog.sender import Sender
from lorelog_cli.output import AsJson, note, show
from lorelog_cli.running import with_database
from lorelog_schemas.decoding import to_event
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_schemas.jsontext import encode_json, parse_json
from lorelog_schemas.rules import MAX_AHEAD, normalize
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.tenants import require_tenant

app = typer.Typer()


@app.command()
def send(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="JSON Lines, or - for standard input.")],
    tenant: Annotated[str, typer.Option()],
    as_json: AsJson = False,
) -> None:
    """Publish a file of events. Bad lines are reported and left out."""

    async def work(settings: Settings, database: Database) -> dict[str, int]:
        async with database.writer() as db:
            owner = await require_tenant(db, tenant)
        counts, number = {"sent": 0, "rejected": 0}, 0
        async with Sender(settings) as sender:
            while lines := await asyncio.to_thread(file.readlines, 4 << 20):
                messages = []
                for line in lines:
                    number += 1
                    try:
                        messages += [_message(line, owner)] if line.strip() else []
                    except Rejected as error:
                        counts["rejected"] += 1
                        note(f"line {number}: {error}")
                await sender.send(settings.events_topic, [key for key, _ in messages], [value for _, value in messages])
                counts["sent"] += len(messages)
        return counts

    show(counts := with_database(work), as_json)
    raise typer.Exit(1 if counts["rejected"] else 0)


def _message(line: bytes, tenant: Tenant) -> tuple[bytes, bytes]:
    fields = parse_json(line)
    event = to_event({"tenant_id": tenant.name} | fields if isinstance(fields, dict) else fields)
    if event.tenant_id != tenant.name:
        raise Rejected("`tenant_id` is not the tenant given with --tenant")
    normalize(event, tenant, datetime.now(UTC) + MAX_AHEAD)
    return f"{event.tenant_id}/{event.user_id}".encode(), encode_json(event)
