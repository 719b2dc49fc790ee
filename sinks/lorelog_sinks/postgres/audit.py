"""`memory_audit_log`, which holds neither memory content nor external ids."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from lorelog_schemas.api.audit import AuditRecord
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.people import find_people
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
Position = tuple[datetime, int]


class Entry(msgspec.Struct, kw_only=True):
    tenant: int
    credential: str
    roles: Sequence[str]
    action: str
    allowed: bool = True
    actor: int | None = None
    uids: Sequence[int] = ()
    event_keys: Sequence[str] | None = None
    item: str | None = None
    count: int | None = None


class Query(NamedTuple):
    """None matches anything. An actor is known by their UIDs, or before they had one by a pseudonym."""

    uids: Sequence[int] | None
    actor_uids: Sequence[int] | None
    actor_pseudonym: str | None
    credential: str | None
    action: str | None
    allowed: bool | None
    since: datetime | None
    until: datetime | None


async def ensure_month(db: Connection, at: datetime) -> None:
    await db.execute(SQL["ensure_month"], at)


async def append(db: Connection, at: datetime, entries: Sequence[Entry]) -> None:
    """The month must have been ensured."""
    await db.execute(SQL["append"], at, msgspec.json.encode(entries).decode())


async def record_operator(
    db: Connection, tenant: Tenant, action: str, item: str | None = None, *, about: Collection[str] = ()
) -> None:
    """For commands that work on the database itself, with no credential of ours. `about` are user ids."""
    people = await find_people(db, [(tenant.id, user_id) for user_id in about])
    uids = sorted({uid for person in people.values() for uid in person.uids.values()})
    now = datetime.now(UTC)
    await ensure_month(db, now)
    await append(
        db, now, [Entry(tenant=tenant.id, credential="operator", roles=(), action=action, item=item, uids=uids)]
    )


async def known_uids(db: Connection, tenant: Tenant, user_ids: Collection[str]) -> dict[str, int]:
    return {user_id: uid for user_id, uid in await db.fetch(SQL["known_uids"], tenant.id, list(user_ids))}


async def newest_records(
    db: Connection, tenant: Tenant, query: Query, limit: int, before: Position | None
) -> list[tuple[Position, AuditRecord]]:
    """`db` is the reader."""
    rows = await db.fetch(SQL["newest"], tenant.id, limit, *(before or (None, None)), *query)
    return [((row["at"], row["id"]), AuditRecord(*row[1:])) for row in rows]
