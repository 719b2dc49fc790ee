"""Changes that are committed, but not yet in Kafka."""

from collections.abc import Sequence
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
_encode_lines = msgspec.json.Encoder().encode_lines
_unpack = msgspec.msgpack.Decoder(tuple[list[bytes], bytes]).decode


class Unsent(NamedTuple):
    ids: list[int]
    keys: list[bytes]
    values: list[bytes]


async def announce(db: Connection, changes: Sequence[Change]) -> None:
    """Call with the persons locked, so that each person's rows are numbered in the order of their versions."""
    keys = [change_key(change.tenant_id, change.person) for change in changes]
    await db.execute(SQL["add"], len(changes), msgspec.msgpack.encode((keys, _encode_lines(changes))), hints(changes))


async def record_change(
    db: Connection,
    tenant: Tenant,
    person: Person,
    user_id: str,
    kind: str,
    *,
    event_id: str | None = None,
    target_id: str | None = None,
    scope: str | None = None,
    action_type: str | None = None,
    actions: int = 0,
) -> Change:
    """Logs and announces a change that is not a new event, and locks the person. `actions` is the change in rows."""
    uid, now = person.uids[user_id], datetime.now(UTC)
    seqs, versions = await advance(db, [person], {uid: 1}, {uid: actions})
    change = Change(event_id, tenant.name, user_id, person.handle, kind, target_id, None, now, versions[uid] + 1)
    await db.execute(
        SQL["log"], tenant.id, uid, seqs[uid] + 1, change.version, now, kind, event_id, target_id, scope, action_type
    )
    await announce(db, [change])
    return change


async def oldest_unsent(db: Connection, about: int) -> Unsent:
    unsent = Unsent([], [], [])
    for row in await db.fetch(SQL["oldest"], about):
        keys, lines = _unpack(row["changes"])
        unsent.ids.append(row["id"])
        unsent.keys.extend(keys)
        unsent.values.extend(lines.splitlines())
    return unsent


async def mark_sent(db: Connection, unsent: Unsent) -> None:
    await db.execute(SQL["remove"], unsent.ids)
