"""The memories that wait for their vector and their keywords."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from lorelog_schemas.entries import Entry
from lorelog_schemas.events import Event
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.generations import Generation, State
from lorelog_sinks.postgres.queues import by_index
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.vectors.interface import Key

SQL = load_statements(__file__)
STAGES: dict[State, str] = {"active": "index", "building": "rebuild"}
_BYTES_AT_ONCE = 8 << 20
_ROWS_AT_ONCE = 1000
_decode_metadata = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal).decode


class Work(NamedTuple):
    uid: int
    seq: int
    occurred_at: datetime


class Due(NamedTuple):
    tenant: int
    size: int  # counted up to a batch


async def database_time(db: Connection) -> datetime:
    now: datetime = await db.fetchval(SQL["now"])
    return now


async def due_tenants(
    db: Connection, state: State, queued_by: datetime, batch: int, *, or_full: bool = False, but: Collection[int] = ()
) -> list[Due]:
    """Those with work as old as that and, with `or_full`, those with a full batch. The longest wait comes first."""
    async with by_index(db):
        rows = await db.fetch(SQL["due"], STAGES[state], queued_by, batch, or_full, list(but))
    return [Due(tenant, size) for tenant, size, _ in sorted(rows, key=itemgetter("oldest"))]


async def oldest_work(db: Connection, state: State, tenant: int, limit: int) -> list[Work]:
    async with by_index(db):
        return [Work(*row) for row in await db.fetch(SQL["oldest"], STAGES[state], tenant, limit)]


async def load_events(db: Connection, tenant: int, work: Sequence[Work]) -> tuple[dict[Key, Event], int]:
    """The events of as much of the work as fits in memory, and how much that is. Forgotten ones are absent."""
    events = {}
    rows = await db.fetch(SQL["events"], tenant, *zip(*work, strict=True), _BYTES_AT_ONCE)
    for uid, seq, at, kind, *fields, metadata in rows:
        if kind is not None:
            event = events[Key(uid, seq)] = Event("", "", "", kind, at, *fields)
            event.metadata = _decode_metadata(metadata or "{}")
    return events, len(rows)


async def mark_done(
    db: Connection, generation: Generation, tenant: int, work: Sequence[Work], entries: Mapping[Key, Entry]
) -> None:
    """Moves the work from the queue to the keyword index, so that a search finds each memory in one of the two.

    Does nothing if the index was replaced meanwhile: the work is then still to do, for its successor.
    """
    keys = [Key(item.uid, item.seq) for item in work]
    rows = [(*key, *entries.get(key, (None, None))) for key in keys]
    for start in range(0, len(rows), _ROWS_AT_ONCE):  # Ingest waits for these people meanwhile.
        uids, *columns = zip(*rows[start : start + _ROWS_AT_ONCE], strict=True)
        async with by_index(db):
            if await db.fetchval(SQL["hold_state"], generation.number) != generation.state:
                return
            await db.execute(SQL["hold_people"], tenant, list(set(uids)))
            await db.execute(SQL["done"], STAGES[generation.state], tenant, uids, *columns)


async def queue_rebuild(db: Connection) -> None:
    await db.execute(SQL["queue_everything"], timeout=24 * 3600)


async def end_rebuild(db: Connection, *, activated: bool) -> None:
    """What the new index still lacks becomes ordinary pending work, or is dropped with that index."""
    await db.execute(SQL["hand_over"], activated, timeout=3600)
