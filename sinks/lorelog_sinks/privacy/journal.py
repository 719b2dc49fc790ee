"""What a restore must not undo. Each entry is committed with its change, and then sent to a topic that never expires.

Entries are kept for ever, so they hold no external id, and their shapes must stay readable.
"""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import NamedTuple, Self
from uuid import UUID

import msgspec

from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
CHANNEL = "lorelog_journal"
Publish = Callable[[str, Sequence[bytes], Sequence[bytes]], Awaitable[object]]  # topic, keys, values


class Subject(NamedTuple):
    """A user or a tenant. With the length, its id can be recognised in a text without being known."""

    owner: bytes
    length: int

    @classmethod
    def of(cls, hasher: Hasher, tenant_id: str, user_id: str = "") -> Self:
        return cls(hasher.owner(tenant_id, user_id), len(user_id or tenant_id))


class Claim(NamedTuple):
    """What the ledger keeps of a forgotten event."""

    key: bytes
    source: int
    partition: int
    offset: int
    was_personal: bool


class Linked(msgspec.Struct, tag="linked"):
    tenant: bytes
    subjects: list[Subject]


class Unlinked(msgspec.Struct, tag="unlinked"):
    tenant: bytes
    leaver: Subject


class Forgot(msgspec.Struct, tag="forgot"):
    tenant: bytes
    claims: list[Claim]


class Erased(msgspec.Struct, tag="erased"):
    tenant: bytes
    subjects: list[Subject]
    receipt_id: str
    at: datetime

    @property
    def whole_tenant(self) -> bool:
        return self.subjects[0].owner == self.tenant


class Revoked(msgspec.Struct, tag="revoked"):
    credential: str  # the random id of a key, an OIDC provider or a webhook


class Unbound(msgspec.Struct, tag="unbound"):
    """An analyst's binding was removed or replaced."""

    role: str


class Reprieved(msgspec.Struct, tag="reprieved"):
    """A tenant's retention policy was cleared or replaced."""

    tenant: bytes


class Mark(msgspec.Struct, tag="mark"):
    """Says only that time has passed, so that a restore shows even if nothing else happened since the backup."""


Entry = Linked | Unlinked | Forgot | Erased | Revoked | Unbound | Reprieved | Mark


class Numbered(msgspec.Struct):
    """An entry as the topic holds it. It may be there more than once, and then the first counts."""

    id: UUID
    entry: Entry


decode_record = msgspec.json.Decoder(Numbered).decode


async def record(db: Connection, entry: Entry) -> None:
    """Call in the transaction of the change, with its locks held, so that entries are numbered in order."""
    await db.execute(SQL["record"], msgspec.json.encode(entry))


async def send_queued(database: Database, publish: Publish, topic: str, installation_name: str) -> None:
    """Needs no lock: each sender starts at the oldest entry, so a second one can only repeat."""
    while True:
        async with database.writer() as db:
            rows = await db.fetch(SQL["unsent"])
        if not rows:
            return
        values = [msgspec.json.encode({"id": str(row["id"]), "entry": msgspec.Raw(row["entry"])}) for row in rows]
        await publish(topic, [installation_name.encode()] * len(rows), values)
        async with database.writer() as db:
            await db.execute(SQL["mark_sent"], [row["number"] for row in rows])


async def mark_if_due(db: Connection) -> bool:
    """Call in a transaction."""
    if due := bool(await db.fetchval(SQL["mark_due"])):
        await record(db, Mark())
    return due


async def unknown(db: Connection, ids: Sequence[UUID]) -> set[UUID]:
    return set(ids) - {row[0] for row in await db.fetch(SQL["known"], ids)}


async def adopt(db: Connection, numbered: Numbered, waits_for: bytes | None) -> None:
    """Keeps an entry that was read from the topic."""
    await db.execute(SQL["adopt"], numbered.id, msgspec.json.encode(numbered.entry), waits_for)


async def awaited_tenants(db: Connection) -> set[bytes]:
    return {row[0] for row in await db.fetch(SQL["awaited_tenants"])}


async def release(db: Connection, tenant_hash: bytes) -> list[Forgot]:
    """The entries that waited for this tenant."""
    return [msgspec.json.decode(row[0], type=Forgot) for row in await db.fetch(SQL["release"], tenant_hash)]
