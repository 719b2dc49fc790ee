from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC
from typing import Annotated

import typer

from lorelog_cli.output import AsJson, note, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_schemas.sources.topics import source_topics
from lorelog_schemas.times import parse_time, to_utc
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.offsets import Offsets
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.status import read_partitions

app = typer.Typer(help="Show or move the checkpoints. Resetting the Kafka group alone does nothing.")
Topic = Annotated[str | None, typer.Option(help="A source topic other than the main one.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would move, and move nothing.")]


@app.command()
def show(topic: Topic = None, as_json: AsJson = False) -> None:
    """Show each partition's checkpoint and lag."""
    show_items(_on_topic(topic, lambda offsets: read_partitions(*offsets)), as_json)


@app.command()
def rewind(
    to_offset: Annotated[int | None, typer.Option(min=0)] = None,
    to_time: Annotated[str | None, typer.Option(help="A time of publication; UTC unless it has an offset.")] = None,
    partition: Annotated[int | None, typer.Option(help="One partition, and not all.")] = None,
    topic: Topic = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Read records again, by default from the first. What is stored or erased already stays as it is."""
    if to_offset is not None and to_time is not None:
        raise typer.BadParameter("give --to-offset or --to-time, not both")
    to = to_offset if to_time is None else to_utc(parse_time(to_time, "--to-time"), UTC, "--to-time")
    _show_moves(_on_topic(topic, lambda offsets: offsets.rewind(to, partition, dry_run=dry_run)), dry_run, as_json)


@app.command("accept-gap")
def accept_gap(topic: Topic = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Accept that records were lost to retention or with a deleted topic, and go on with what Kafka holds."""
    _show_moves(_on_topic(topic, lambda offsets: offsets.accept_gap(dry_run=dry_run)), dry_run, as_json)


def _on_topic(topic: str | None, step: Callable[[Offsets], Awaitable[Sequence[object]]]) -> Sequence[object]:
    async def work(settings: Settings, database: Database) -> Sequence[object]:
        if topic and topic not in (topics := source_topics(settings)):
            raise Rejected(f"Ingest does not read `{topic}`. It reads {', '.join(topics)}.")
        async with Inspector(settings) as inspector:
            return await step(Offsets(database, inspector, topic or settings.events_topic))

    return with_database(work)


def _show_moves(moves: Sequence[object], dry_run: bool, as_json: bool) -> None:
    show_items(moves, as_json, dry_run=dry_run)
    if dry_run:
        note("This was a dry run: nothing has moved.")
