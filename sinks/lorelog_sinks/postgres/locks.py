"""The catalogue of advisory locks. Each is the first of two keys; the second is a tenant, or 0."""

from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lorelog_sinks.postgres.database import Connection


class Lock(IntEnum):
    SCHEMA = 7601  # migrations, and new partitions
    INGEST = 7602  # shared by every batch; held alone to write a tombstone or raise the revision
    NOTIFY = 7603  # the one active sender
    VECTORS = 7604  # per tenant: whoever writes or deletes its vectors
    REINDEX = 7605
    DERIVE = 7606
    ERASURE = 7607
    WEBHOOKS = 7608


async def try_lock(db: "Connection", lock: Lock, tenant: int = 0) -> bool:
    """Takes the lock unless another session has it. It lasts until `unlock`, or the end of the session."""
    return bool(await db.fetchval("select pg_try_advisory_lock($1, $2)", lock, tenant))


async def unlock(db: "Connection", lock: Lock, tenant: int = 0) -> None:
    await db.execute("select pg_advisory_unlock($1, $2)", lock, tenant)
