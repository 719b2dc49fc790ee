"""The memories that wait for a vector."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from lorelog_schemas.events import Event
from lorelog_schemas.searchable import searchable_text
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.generations import Generation, State
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.vectors.interface import Key

SQL = load_statements(__file__)
STAGES: dict[State, str] = {"active": "index", "building": "rebuild"}


class Work(NamedTuple):
    uid: int
    seq: int
    occurred_at: datetime


async def database_time(db: Connection) -> datetime:
    now: datetime = await db.fetchval(SQL["now"])
    return now


async def due_tenants(db: Connection, state: State, queued_by: datetime, full: int | None = None) -> list[int]:
    """Those with work as old as that, or with a full batch. Who has waited longest comes first."""
    return [row[0] for row in await db.fetch(SQL["due"], STAGES[state], queued_by, full or 1, full is not None)]


async def oldest_work(db: Connection, state: State, tenant: int, limit: int) -> list[Work]:
    return [Work(*row) for row in await db.fetch(SQL["oldest"], STAGES[state], tenant, limit)]


async def load_texts(db: Connection, tenant: int, work: Sequence[Work]) -> dict[Key, str]:
    """What stands for each memory. Those that were forgotten meanwhile are absent."""
    texts = {}
    for uid, seq, at, kind, *fields, metadata in await db.fetch(SQL["events"], tenant, *zip(*work, strict=True)):
        event = Event("", "", "", kind, at, *fields)
        event.metadata = msgspec.json.decode(metadata or "{}")
        texts[Key(uid, seq)] = searchable_text(event)
    return texts


async def mark_done(db: Connection, generation: Generation, tenant: int, work: Sequence[Work]) -> None:
    """Does nothing if the index was replaced meanwhile: the work is then still to do, for its successor."""
    async with db.transaction():
        if await db.fetchval(SQL["hold_state"], generation.number) == generation.state:
            uids, seqs = [item.uid for item in work], [item.seq for item in work]
            await db.execute(SQL["done"], STAGES[generation.state], tenant, uids, seqs)


async def queue_rebuild(db: Connection) -> None:
    await db.execute(SQL["queue_everything"], timeout=24 * 3600)


async def end_rebuild(db: Connection, *, activated: bool) -> None:
    """What the new index still lacks becomes ordinary pending work, or is dropped with that index."""
    await db.execute(SQL["hand_over"], activated, timeout=3600)
