from typing import Annotated

import msgspec
import typer

from lorelog_cli.output import AsJson, note, show, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.dead_letters import DeadLetter, Selection, groups, list_letters
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.intake import Kind
from lorelog_sinks.postgres.replay import discard_letters, replay_letters

app = typer.Typer(help="List, replay or discard the records that could not be stored.")
Ids = Annotated[list[int] | None, typer.Argument(metavar="[ID]...", min=1, max=2**63 - 1, help="As listed.")]
TenantName = Annotated[str | None, typer.Option(help="Only those that name this tenant, which need not exist.")]
OfKind = Annotated[Kind | None, typer.Option(help="Only those of this kind.")]
_PREVIEW = 80


@app.command("list")
def list_(
    tenant: TenantName = None,
    kind: OfKind = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000)] = 100,
    cursor: Annotated[int, typer.Option(min=0, max=2**63 - 1, help="The next_cursor of the page before.")] = 0,
    as_json: AsJson = False,
) -> None:
    """List them, oldest first. With --json each has its whole record, as text and as base64."""

    async def work(_: Settings, database: Database) -> tuple[list[DeadLetter], bool]:
        async with database.writer() as db:
            return await list_letters(db, Selection(tenant, None, kind), cursor, limit)

    letters, more = with_database(work)
    following = str(letters[-1].id) if more else None
    items = [_fields(letter, None if as_json else _PREVIEW) for letter in letters]
    show_items(items, as_json, ("id", "tenant_id", "kind", "reason", "record"), next_cursor=following)
    if following and not as_json:
        note(f"There are more: add --cursor {following}")


@app.command()
def replay(
    ids: Ids = None,
    tenant: TenantName = None,
    kind: OfKind = None,
    everything: Annotated[bool, typer.Option("--all", help="All of them, which is also the default.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try them again, as after creating their tenant. Those that fail again stay."""

    async def work(settings: Settings, database: Database) -> dict[str, int]:
        selection = await _select(database, Selection(tenant, ids or None, kind))
        return await replay_letters(settings, database, (await load_installation(database)).hasher, selection)

    show(with_database(work), as_json)


@app.command()
def discard(
    ids: Ids = None,
    tenant: TenantName = None,
    kind: OfKind = None,
    everything: Annotated[bool, typer.Option("--all", help="All of them, of every tenant.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete them for good."""
    if not (ids or tenant or kind or everything):
        raise typer.BadParameter("say which: ids, --tenant, --kind or --all")

    async def work(_: Settings, database: Database) -> int:
        return await discard_letters(database, await _select(database, Selection(tenant, ids or None, kind)))

    show({"discarded": with_database(work)}, as_json)


async def _select(database: Database, selection: Selection) -> Selection:
    if selection.ids:
        found = {number async for group in groups(database, selection) for number in group.ids}
        if missing := set(selection.ids) - found:
            raise Rejected(f"There is no dead letter {min(missing)} among those selected.")
    return selection


def _fields(letter: DeadLetter, length: int | None) -> dict[str, object]:
    text = None if letter.record is None else letter.record.decode(errors="replace")[:length]
    return msgspec.structs.asdict(letter) | {"record": text, "record_base64": letter.record}
