"""What became of records, by their positions in a topic."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Position
from lorelog_sinks.postgres.checkpoints import topic_checkpoints
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.ledger import find_entries
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


class Outcome(NamedTuple):
    status: Literal["accepted", "stored", "duplicate", "conflict", "rejected", "erased"]
    reason: str | None = None


async def find_outcomes(
    db: Connection, hasher: Hasher, tenant: Tenant, topic: str, event_ids: Sequence[str], positions: Sequence[Position]
) -> list[Outcome]:
    """One for each event, in order. `accepted` means that ingest has not reached it. Needs the writer."""
    reached = await topic_checkpoints(db, topic)  # First, so that the statements below see all that it covers.
    keys = [hasher.event(tenant.name, event_id) for event_id in event_ids]
    entries = await find_entries(db, tenant.id, keys)
    rows = await db.fetch(SQL["letters_at"], topic, [p.partition for p in positions], [p.offset for p in positions])
    letters = {Position(partition, offset): (kind, reason) for partition, offset, kind, reason in rows}

    def outcome(key: bytes, position: Position) -> Outcome:
        if position.offset >= reached.get(position.partition, 0):
            return Outcome("accepted")
        if position in letters:
            kind, reason = letters[position]
            return Outcome("conflict" if kind == "conflict" else "rejected", reason)
        if (entry := entries.get(key)) is None or entry.erased:
            return Outcome("erased")
        won = (entry.topic, entry.partition, entry.offset) == (topic, *position)
        return Outcome("stored" if won else "duplicate")

    return [outcome(key, position) for key, position in zip(keys, positions, strict=True)]
