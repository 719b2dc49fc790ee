"""Reading the change log, for any number of persons in one statement.

A sequence number is given under its person's lock, so once a head shows it, all below it are committed or forgotten.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from lorelog_schemas.changes import Change
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.filters import View
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
NOBODY = ""  # the handle of an unknown user


class Known(NamedTuple):
    """A user, and the head that is known of them. The defaults match none."""

    tenant: int
    user_id: str
    epoch: int = -1
    person: str = NOBODY
    version: int = -1


class Head(msgspec.Struct, gc=False):
    """A person's ids and their last sequence numbers, both by UID, as they were at one moment."""

    epoch: int
    person: str
    version: int
    ids: dict[int, str]
    seqs: dict[int, int]


class Reading(NamedTuple):
    tenant: Tenant
    view: View
    after: Mapping[int, int]  # A UID that is absent is read from its start.
    head: Head


class Logged(NamedTuple):
    uid: int
    seq: int
    change: Change


class _Span(msgspec.Struct, gc=False):
    n: int
    tenant: int
    uid: int
    after: int
    head: int
    scopes: frozenset[str] | None
    action_types: frozenset[str] | None


async def moved_heads(db: Connection, known: Sequence[Known]) -> dict[int, Head]:
    """The heads that are no longer as known, by their index in `known`."""
    heads: dict[int, Head] = {}
    for n, epoch, person, version, external_id, uid, seq in await db.fetch(SQL["heads"], *zip(*known, strict=True)):
        if (head := heads.get(n - 1)) is None:
            head = heads[n - 1] = Head(epoch, person or NOBODY, version or 0, {}, {})
        if uid is not None:
            head.ids[uid], head.seqs[uid] = external_id, seq
    return heads


async def head_of(db: Connection, tenant: int, user_id: str) -> Head:
    return (await moved_heads(db, [Known(tenant, user_id)]))[0]


async def read_changes(db: Connection, readings: Sequence[Reading], limit: int) -> list[list[Logged]]:
    """For each reading its oldest visible changes. Fewer than `limit` means that there is no other up to its head."""
    spans = [
        _Span(n, tenant.id, uid, after.get(uid, 0), last, view.scopes, view.action_types)
        for n, (tenant, view, after, head) in enumerate(readings)
        for uid, last in head.seqs.items()
        if last > after.get(uid, 0)
    ]
    found: list[list[Logged]] = [[] for _ in readings]
    for row in await db.fetch(SQL["read"], msgspec.json.encode(spans).decode(), limit) if spans else ():
        found[row[0]].append(_logged(row, readings[row[0]]))
    # Versions rise with each UID's numbers, so cutting the merged list leaves no gap in any.
    return [sorted(logged, key=_order)[:limit] for logged in found]


async def erased_at(db: Connection, owner: bytes) -> datetime | None:
    """`db` is the writer."""
    at: datetime | None = await db.fetchval(SQL["erased_at"], owner)
    return at


def _logged(row: Row, reading: Reading) -> Logged:
    _, uid, seq, version, at, kind, event_id, target_id, status = row
    tenant, head = reading.tenant.name, reading.head
    return Logged(uid, seq, Change(event_id, tenant, head.ids[uid], head.person, kind, target_id, status, at, version))


def _order(logged: Logged) -> tuple[int, int, int]:
    return logged.change.version, logged.uid, logged.seq
