"""The queue of webhook deliveries, which is also their log."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec

from lorelog_schemas.api.webhooks import Delivery, DeliveryState
from lorelog_schemas.changes import ERASED, Change
from lorelog_schemas.events import RESERVED_PREFIX
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
CHANNEL = "lorelog_deliveries"  # Some are newly pending.
Position = tuple[datetime, int]
_AT_ONCE = 10_000


class Job(NamedTuple):
    id: UUID
    failures: int
    zone: ZoneInfo
    change: Change


class _Run(msgspec.Struct, gc=False):
    """Versions of one user that one index scan finds: their events of one timestamp, or their other changes."""

    tenant_id: str
    user_id: str | None
    person: str
    kind: str
    at: datetime
    first: int
    last: int


async def enqueue(db: Connection, changes: Iterable[Change]) -> None:
    """Queues each change for the webhooks that it matches. Doing it again adds nothing."""
    runs: dict[object, _Run] = {}
    for c in changes:
        kind = "erasure" if c.type == ERASED else "other" if c.type.startswith(RESERVED_PREFIX) else "events"
        key = c.person, kind != "erasure" and c.user_id, kind == "events" and c.timestamp, kind
        run = _Run(c.tenant_id, c.user_id, c.person, kind, c.timestamp, c.version, c.version)
        runs.setdefault(key, run).last = c.version
    if runs:
        await db.execute(SQL["enqueue"], msgspec.json.encode(list(runs.values())).decode())


async def due_by_user(db: Connection, webhook: UUID, limit: int) -> list[list[UUID]]:
    """The oldest deliveries that may be attempted, as one list in order for each user."""
    lanes: dict[object, list[UUID]] = {}
    for delivery, uid in await db.fetch(SQL["due"], webhook, limit):
        lanes.setdefault(uid, []).append(delivery)
    return list(lanes.values())


async def load_job(db: Connection, delivery: UUID) -> Job | None:
    """Drops a delivery whose change was erased or forgotten."""
    if (row := await db.fetchrow(SQL["load"], delivery)) is None:
        await db.execute(SQL["drop"], delivery)
        return None
    return Job(delivery, row["failures"], ZoneInfo(row["timezone"]), Change(*row[2:]))


async def record_attempt(
    db: Connection, delivery: UUID, state: DeliveryState, result: str, failures: int, retry_in: float | None = None
) -> None:
    wait = None if retry_in is None else timedelta(seconds=retry_in)
    await db.execute(SQL["record"], delivery, state, result, failures, wait)


async def newest_deliveries(
    db: Connection, tenant: int, webhook: UUID, state: DeliveryState | None, limit: int, before: Position | None
) -> list[tuple[Position, Delivery]]:
    rows = await db.fetch(SQL["log"], tenant, webhook, state, limit, *(before or (None, None)))
    return [((row["queued_at"], row["number"]), Delivery(UUID(int=row["id"].int), *row[2:])) for row in rows]


async def requeue(db: Connection, tenant: int, webhook: UUID, delivery: UUID | None) -> int:
    """That delivery, or else all that failed."""
    return int(await db.fetchval(SQL["requeue"], tenant, webhook, delivery))


async def expire_pending(db: Connection, webhook: UUID, age: timedelta) -> int:
    return await _repeat(db, SQL["expire"], webhook, age)


async def prune_log(db: Connection, webhook: UUID, age: timedelta) -> int:
    return await _repeat(db, SQL["prune"], webhook, age)


async def _repeat(db: Connection, statement: str, webhook: UUID, age: timedelta) -> int:
    """In short transactions, so that an erasure never waits long."""
    total = 0
    while count := await db.fetchval(statement, webhook, age, _AT_ONCE):
        total += count
    return total
