"""Records that could not be stored, kept whole."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

import msgspec

from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import scrub
from lorelog_schemas.records import Headers
from lorelog_sinks.postgres.database import Connection, Database, Row
from lorelog_sinks.postgres.intake import Kind, Refusal
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_PAGE, _PAGE_BYTES = 5000, 8 << 20
_LAST_MILLISECOND = 253_402_300_799_000  # the year 9999; a producer can stamp a record with anything


class Selection(NamedTuple):
    """Which dead letters are meant. Without a tenant, ownerless ones are too."""

    tenant_id: str | None = None
    ids: Sequence[int] | None = None
    kind: Kind | None = None


class DeadLetter(msgspec.Struct):
    id: int
    topic: str
    partition: int
    offset: int
    published_at: datetime
    tenant_id: str | None
    kind: Kind
    reason: str
    record: bytes | None


class KeptRecord(NamedTuple):
    id: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class Group(NamedTuple):
    source: int
    partition: int
    ids: list[int]


async def keep(db: Connection, hasher: Hasher, source: int, partition: int, refusals: Sequence[Refusal]) -> None:
    if refusals:
        await db.execute(SQL["keep"], source, partition, *zip(*(_columns(hasher, r) for r in refusals), strict=True))


async def list_letters(db: Connection, selection: Selection, after: int, limit: int) -> tuple[list[DeadLetter], bool]:
    """A page, which ends early if its records are large, and whether another follows."""
    rows = await db.fetch(SQL["select"], *selection, after, limit + 1)
    count = len(_fitting(rows[:limit]))
    letters = [DeadLetter(*row) for row in await db.fetch(SQL["list"], *selection, after, count)]
    return letters, bool(letters) and len(rows) > count


async def groups(database: Database, selection: Selection) -> AsyncIterator[Group]:
    """The selected letters, once each, in runs of one partition and of bounded size."""
    after = 0
    while True:
        async with database.writer() as db:
            rows = await db.fetch(SQL["select"], *selection, after, _PAGE)
        if not rows:
            return
        page: dict[tuple[int, int], list[int]] = {}
        for row in _fitting(rows):
            after = row["id"]
            page.setdefault((row["source"], row["partition"]), []).append(after)
        for (source, partition), ids in page.items():
            yield Group(source, partition, ids)


async def load_records(db: Connection, ids: Sequence[int]) -> list[KeptRecord]:
    return [
        KeptRecord(number, offset, published, key, value, [tuple(pair) for pair in msgspec.msgpack.decode(headers)])
        for number, offset, published, key, value, headers in await db.fetch(SQL["records"], ids)
    ]


async def lock(db: Connection, ids: Sequence[int]) -> int:
    """Returns how many of them still exist."""
    return int(await db.fetchval(SQL["lock"], ids))


async def discard(db: Connection, ids: Sequence[int]) -> int:
    return int(await db.fetchval(SQL["discard"], ids))


def _fitting(rows: list[Row]) -> list[Row]:
    before = accumulate((row["size"] for row in rows), initial=0)
    return [row for row, size in zip(rows, before, strict=False) if size < _PAGE_BYTES]


def _columns(hasher: Hasher, refusal: Refusal) -> tuple[object, ...]:
    record, (tenant_id, user_id, event_id, _, action_type) = refusal.record, refusal.origin
    return (
        record.offset,
        min(max(record.timestamp or 0, 0), _LAST_MILLISECOND),
        record.key,
        msgspec.msgpack.encode(list(record.headers)),
        record.value,
        refusal.kind,
        scrub(refusal.reason),
        tenant_id,
        hasher.owner(tenant_id, user_id) if tenant_id and user_id else None,
        hasher.event(tenant_id, event_id) if tenant_id and event_id else None,
        action_type is not None and action_type not in PERSONAL_TYPES,
    )
