"""Stored traces of recall. They refer to memories by event id, and copy none."""

from datetime import datetime
from typing import NamedTuple
from uuid import UUID

import msgspec

from lorelog_schemas.api.recall import Reason, TraceScores
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import View, Visibility
from lorelog_sinks.postgres.people import Person
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_AT_A_TIME = 5000


class Step(TraceScores, kw_only=True, omit_defaults=True):
    kind: str
    sources: list[str]
    reason: Reason
    tokens: int = 0


class Steps(msgspec.Struct, kw_only=True):
    language: str
    max_tokens: int
    tokens: int
    found: bool
    degraded: bool
    milliseconds: float
    steps: list[Step]


class StoredTrace(NamedTuple):
    id: UUID
    at: datetime
    query: str | None
    steps: Steps


async def save_trace(db: Connection, person: Person, user_id: str, view: View, trace: StoredTrace) -> bool:
    """False if the person was erased, linked or unlinked meanwhile. `db` is the writer."""
    whose = person.tenant, person.uids[user_id], person.handle
    steps = msgspec.json.encode(trace.steps).decode()
    return bool(await db.fetchval(SQL["save"], *whose, *_limits(view), trace.id, trace.at, trace.query, steps))


async def newest_traces(
    db: Connection, visible: Visibility, since: datetime, only: UUID | None, before: tuple[datetime, UUID] | None,
    limit: int,
) -> list[StoredTrace]:  # fmt: skip
    """Those of recalls that could see no more than the reader can."""
    whose = visible.tenant, visible.uids, *_limits(visible.view)
    rows = await db.fetch(SQL["newest"], *whose, since, only, *(before or (None, None)), limit)
    return [
        StoredTrace(UUID(bytes=id_.bytes), at, query, msgspec.json.decode(steps, type=Steps))
        for id_, at, query, steps in rows
    ]


async def user_of_trace(db: Connection, trace_id: UUID) -> str | None:
    """`db` is the reader."""
    user_id: str | None = await db.fetchval(SQL["user"], trace_id)
    return user_id


async def prune_traces(db: Connection, before: datetime) -> None:
    while await db.fetchval(SQL["prune"], before, _AT_A_TIME) == _AT_A_TIME:
        pass


def _limits(view: View) -> list[list[str] | None]:
    return [None if names is None else sorted(names) for names in (view.scopes, view.action_types)]
