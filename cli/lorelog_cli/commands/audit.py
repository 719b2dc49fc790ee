from pathlib import Path
from typing import Annotated

import msgspec
import typer

from lorelog_cli.output import AsJson, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.audit_archive import Archive, ArchiveSettings, archive_due, damage, list_archives
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.installation import load_installation

app = typer.Typer(help="Move old months of the audit log into compressed files.")
Folder = Annotated[Path | None, typer.Option("--dir", help="The archives' folder. Else LORELOG_AUDIT_ARCHIVE_DIR.")]
Days = Annotated[int | None, typer.Option(min=1, max=36_500, help="Else LORELOG_AUDIT_ARCHIVE_DAYS, or 365.")]


@app.command()
def archive(
    folder: Folder = None,
    days: Days = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the months that are due.")] = False,
    as_json: AsJson = False,
) -> None:
    """Archive each month that ended at least --days ago, read its file back, and then drop the month."""

    async def work(settings: Settings, database: Database) -> list[Archive]:
        place = Path() if dry_run else _existing(folder, settings)
        await load_installation(database)
        age = days or settings.section(ArchiveSettings).audit_archive_days
        return await archive_due(database, place, age, dry_run=dry_run)

    show_items(with_database(work, guarded=False), as_json)


@app.command()
def verify(folder: Folder = None, as_json: AsJson = False) -> None:
    """List the archives, and exit with 1 if a file is missing or has changed."""

    async def work(settings: Settings, database: Database) -> tuple[Path, list[Archive]]:
        async with database.writer() as db:
            return _existing(folder, settings), await list_archives(db)

    place, archives = with_database(work, guarded=False)
    items = [msgspec.structs.asdict(archive) | {"problem": damage(archive, place)} for archive in archives]
    show_items(items, as_json, ["month", "records", "file", "bytes", "problem"])
    raise typer.Exit(1 if any(item["problem"] for item in items) else 0)


def _existing(folder: Path | None, settings: Settings) -> Path:
    """Never creates it: a folder that is missing may be a volume that was not mounted."""
    if not (named := folder or settings.section(ArchiveSettings).audit_archive_dir):
        raise Halt("Name the archives' folder with --dir or LORELOG_AUDIT_ARCHIVE_DIR.")
    if not Path(named).is_dir():
        raise Halt(f"The archives' folder {named} does not exist.")
    return Path(named)
