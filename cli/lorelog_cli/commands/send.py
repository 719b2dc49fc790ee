from typing import Annotated

import msgspec
import typer

from lorelog.sender import Sender
from lorelog_cli.output import AsJson, note, plain, show
from lorelog_cli.running import with_database
from lorelog_cli.sending.amounts import Mark
from lorelog_cli.sending.cells import Spelling
from lorelog_cli.sending.dates import Dates
from lorelog_cli.sending.loader import Batch, Format, Loader, format_of
from lorelog_cli.sending.progress import progress_bar
from lorelog_cli.sending.text import open_text
from lorelog_schemas.errors import Halt, LorelogError
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.fieldmap import FieldMap
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import load_installation
from lorelog_sinks.postgres.tenants import require_tenant

app = typer.Typer()
_PREVIEWED, _LISTED = 3, 100
_PATIENCE_SECONDS = 30


class Report(msgspec.Struct):
    valid: int = 0
    sent: int = 0
    rejected: int = 0
    skipped: int = 0
    problems: list[str] = []  # the first few; all are on standard error
    preview: list[msgspec.Raw] = []

    def reject(self, line: int | str, reason: str) -> None:
        self.rejected += 1
        note(problem := f"line {line}: {reason}")
        if len(self.problems) < _LISTED:
            self.problems.append(problem.encode(errors="backslashreplace").decode())

    def rehearse(self, batch: Batch) -> None:
        self.preview += map(msgspec.Raw, batch.values[: _PREVIEWED - len(self.preview)])

    def print(self, as_json: bool, dry_run: bool) -> None:
        if as_json:
            return show(self, as_json)
        for event in self.preview:
            print(plain(bytes(event).decode()))
        show({name: getattr(self, name) for name in ("valid" if dry_run else "sent", "rejected", "skipped")}, as_json)
        return note("This was a dry run: nothing was sent.") if dry_run else None


@app.command()
def send(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="CSV, JSON or JSON Lines, also gzipped; - is stdin.")],
    tenant: Annotated[str, typer.Option()],
    columns: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Where a field is. In JSON, a path.")
    ] = None,
    constants: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="One value for all rows.")
    ] = None,
    id_from: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Derive ids from these, and not from the whole row.")
    ] = None,
    dates: Annotated[Dates | None, typer.Option(help="How to read 01/02/2024, or 45323.")] = None,
    decimal: Annotated[Mark | None, typer.Option(help="The decimal mark, for amounts such as 1.234.")] = None,
    encoding: Annotated[str, typer.Option(help="Such as gb18030, utf-16 or cp1252.")] = "UTF-8",
    kind: Annotated[Format | None, typer.Option("--format", help="If name and content do not show it.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check every row and show the first; send none.")] = False,
    as_json: AsJson = False,
) -> None:
    """Publish a file of events. Bad rows are reported and left out. A file sent twice is stored once."""
    fixed = _pairs("--set", constants)
    paths = {field: [path] for field, path in _pairs("--map", columns).items()}
    field_map = FieldMap(paths, fixed, tenant, id_from or (), namespace=fixed.get("action_type", ""))
    report = Report()

    async def work(settings: Settings, database: Database) -> None:
        async with database.writer() as db:
            owner = await require_tenant(db, tenant)
        hasher = (await load_installation(database)).hasher
        loader = Loader(owner, hasher, field_map, Spelling(dates, decimal), report.reject)
        async with Sender(settings, _PATIENCE_SECONDS) as sender:
            with open_text(file, encoding) as text, progress_bar(file) as advance:
                for batch in loader.batches(text, kind or format_of(str(file.name), text.head)):
                    if dry_run:
                        report.rehearse(batch)
                    else:
                        await sender.send(settings.events_topic, *batch)
                        report.sent += len(batch.keys)
                    report.valid += len(batch.keys)
                    advance(report.valid)
        report.skipped = loader.skipped

    try:
        with_database(work)
    except LorelogError as error:
        done = f" {report.sent:,} events were sent before this; sending them again is safe." if report.sent else ""
        raise Halt(plain(f"{error}{done}")) from None
    if not (report.valid or report.rejected or report.skipped):
        note("The file has no rows.")
    report.print(as_json, dry_run)
    raise typer.Exit(1 if report.rejected else 0)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in given or ():
        field, equals, value = map(str.strip, pair.partition("="))
        if not (equals and value) or field in pairs:
            raise typer.BadParameter(f"`{pair}`: name each field once, as in user_id=Customer", param_hint=option)
        pairs[field] = value
    return pairs
