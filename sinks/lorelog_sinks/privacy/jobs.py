"""What is left to do of an erasure, kept durably, and the receipt that it becomes."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from lorelog_schemas.api.privacy import Receipt, Step
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.privacy.journal import Subject

SQL = load_statements(__file__)
Kind = Literal["person", "tenant", "memories", "expiry"]

_EVERY_STEP: tuple[Step, ...] = ("rows", "dead_letters", "vectors", "caches", "journal", "notifications")
STEPS: dict[Kind, tuple[Step, ...]] = {
    "person": _EVERY_STEP,
    "tenant": _EVERY_STEP,
    "memories": ("dead_letters", "vectors", "caches", "journal"),
    "expiry": ("dead_letters", "vectors", "caches"),
}
_REMAINS = (
    "Kafka keeps the events and their change messages until the topics' retention ends. They are not stored again.",
    "Deleted bytes stay in disk blocks until PostgreSQL's vacuum and the vector store's compaction reuse them.",
    "Backups keep their copy until they expire. A restore erases it again.",
    "Mentions in other memories stay.",
    "Keyed hashes of the ids stay, to keep replays out, and so does the audit log, which holds no content or user id.",
)


class Targets(msgspec.Struct, omit_defaults=True):
    subjects: list[Subject] = []
    uids: list[int] = []  # of the persons concerned
    memories: list[tuple[int, int]] = []  # UID and sequence number, unless whole persons are meant
    event_keys: list[bytes] = []


class Job(NamedTuple):
    number: int
    receipt_id: str
    tenant: int
    tenant_name: str
    kind: Kind
    pending: list[Step]
    last_letter: int
    targets: Targets


decode_targets = msgspec.msgpack.Decoder(Targets).decode


def new_receipt_id() -> str:
    return f"er_{secrets.token_hex(12)}"


async def add_job(
    db: Connection, receipt_id: str, tenant: Tenant, kind: Kind, targets: Targets, at: datetime | None = None
) -> None:
    """Call last in the transaction that begins the erasure."""
    counts = len(targets.subjects) if kind == "person" else 0, len(targets.memories)
    packed = msgspec.msgpack.encode(targets)
    await db.execute(SQL["add"], receipt_id, tenant.id, tenant.name, kind, at, STEPS[kind], *counts, packed)


async def open_job(db: Connection, receipt_id: str) -> Job | None:
    """The job, if it has pending steps or its last sweep is due."""
    row = await db.fetchrow(SQL["open"], receipt_id)
    return Job._make((*row[:-1], decode_targets(row["targets"]))) if row else None


async def due_jobs(db: Connection) -> list[str]:
    return [row[0] for row in await db.fetch(SQL["due"])]


async def unfinished_jobs(db: Connection) -> list[str]:
    return [row[0] for row in await db.fetch(SQL["unfinished"])]


async def count_removed(db: Connection, number: int, *, events: int = 0, dead_letters: int = 0) -> None:
    await db.execute(SQL["count"], number, events, dead_letters)


async def hold_users(db: Connection, job: Job, uids: Sequence[int]) -> None:
    """Notes the users that a tenant's erasure has just removed, and whose rows are next."""
    targets = Targets(job.targets.subjects, list(uids))
    await db.execute(SQL["hold_users"], job.number, msgspec.msgpack.encode(targets), len(uids))


async def end_step(db: Connection, job: Job, step: Step, sweep_after: float) -> None:
    await db.execute(SQL["end_step"], job.number, step, sweep_after)


async def postpone(db: Connection, job: Job) -> None:
    await db.execute(SQL["postpone"], job.number)


async def close_job(db: Connection, job: Job) -> None:
    """Leaves the receipt, and the hashes by which late dead letters are recognised."""
    if job.kind == "expiry":
        await db.execute(SQL["remove"], job.number)
    else:
        kept = Targets([] if job.kind == "memories" else job.targets.subjects)
        await db.execute(SQL["close"], job.number, msgspec.msgpack.encode(kept))


async def changes_have_left(db: Connection, job: Job) -> bool:
    return bool(await db.fetchval(SQL["changes_have_left"], job.number))


async def read_receipt(db: Connection, receipt_id: str) -> Receipt:
    if row := await db.fetchrow(SQL["receipt"], receipt_id):
        return _to_receipt(row)
    raise Rejected(f"There is no receipt `{receipt_id}`.")


async def newest_receipts(
    db: Connection, tenant: Tenant, only: str | None, limit: int, before: str | None
) -> list[Receipt]:
    """`only` and `before` are ids of receipts."""
    return [_to_receipt(row) for row in await db.fetch(SQL["receipts"], tenant.id, only, before, limit)]


def _to_receipt(row: Row) -> Receipt:
    return Receipt(**row, status="pending" if row["pending"] else "done", remains=list(_REMAINS))
