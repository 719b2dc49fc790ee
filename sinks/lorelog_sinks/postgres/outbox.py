"""Changes that are committed, but not yet in Kafka."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from lorelog_schemas.changes import Change, change_key
from lorelog_schemas.events import Tenant
from lorelog_schemas.hints import hints
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.people import Person, advance
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
CHANNEL = "lorelog_outbox"
_CHANGES_IN_A_ROW = 2000  # Each copy of a larger row would miss the processor's cache.
_unpack = msgspec.msgpack.Decoder(tuple[list[bytes], bytes]).decode


class Notice(NamedTuple):
    uid: int
    scope: str | None = None  # None: whoever may read the person may see it
    event_id: str | None = None
    action_type: str | None = None  # of that event, for access control
    target_id: str | None = None


class Run(msgspec.Struct, gc=False):
    """Changes of one person, in order."""

    key: bytes
    lines: list[bytes]  # of JSON


class Unsent(NamedTuple):
    ids: list[int]
    keys: list[bytes]
    values: list[bytes]


async def announce(db: Connection, changes: Sequence[Change]) -> None:
    runs = [Run(change_key(c.tenant_id, c.person), [msgspec.json.encode(c) + b"\n"]) for c in changes]
    await add(db, runs, hints(changes))


async def add(db: Connection, runs: Sequence[Run], hinted: str) -> None:
    """Call with the persons locked, so that each person's rows are numbered in the order of their versions."""
    keys: list[bytes] = []
    lines: list[bytes] = []
    for run in runs:
        keys += [run.key] * len(run.lines)
        lines += run.lines
        if len(keys) >= _CHANGES_IN_A_ROW or run is runs[-1]:
            await db.execute(SQL["add"], len(keys), msgspec.msgpack.encode((keys, b"".join(lines))), hinted)
            keys, lines = [], []


async def record_changes(
    db: Connection,
    tenant: Tenant,
    people: Mapping[int, Person],
    kind: str,
    notices: Sequence[Notice],
    actions: Mapping[int, int] | None = None,
) -> None:
    """Locks the persons, who are given by UID, and logs and announces changes that are not new events.

    `actions` is each UID's change in stored rows.
    """
    seqs, versions = await advance(db, set(people.values()), Counter(notice.uid for notice in notices), actions)
    latest = {person.handle: versions[uid] for uid, person in people.items()}
    now, rows, changes = datetime.now(UTC), [], []
    for uid, scope, event_id, action_type, target_id in notices:
        person = people[uid]
        seqs[uid] += 1
        version = latest[person.handle] = latest[person.handle] + 1
        user_id = next(name for name, own in person.uids.items() if own == uid)
        rows.append((uid, seqs[uid], version, scope, event_id, action_type, target_id))
        changes.append(Change(event_id, tenant.name, user_id, person.handle, kind, target_id, None, now, version))
    if changes:
        await db.execute(SQL["log"], tenant.id, now, kind, *zip(*rows, strict=True))
        await announce(db, changes)


async def oldest_unsent(db: Connection, about: int) -> Unsent:
    unsent = Unsent([], [], [])
    for row in await db.fetch(SQL["oldest"], about):
        keys, lines = _unpack(row["changes"])
        unsent.ids.append(row["id"])
        unsent.keys.extend(keys)
        unsent.values.extend(lines.split(b"\n")[:-1])
    return unsent


async def mark_sent(db: Connection, unsent: Unsent) -> None:
    await db.execute(SQL["remove"], unsent.ids)
