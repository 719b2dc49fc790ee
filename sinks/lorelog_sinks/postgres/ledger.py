"""Which event ids are taken, for ever, and by what content."""

import struct
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import asyncpg

from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.intake import Candidate
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)

# Binary COPY costs half of INSERT ... ON CONFLICT. A row is a field count, then each field behind its length.
_COLUMNS = ("key", "digest", "uid", "occurred_at", "offset", "tenant", "partition", "source")
_ROW = struct.Struct(">h i16s i8s iq iq iq ii ii ih").pack
_HEADER, _TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
_POSTGRES_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
ERASED_PERSONAL = b""  # in place of a digest


class Taken(Exception):
    """An id was in the ledger already. The transaction is lost."""


class Entry(NamedTuple):
    erased: bool
    uid: int | None
    occurred_at: datetime | None
    topic: str
    partition: int
    offset: int


async def claim(db: Connection, source: int, partition: int, candidates: Sequence[Candidate]) -> None:
    rows = [
        _ROW(
            8,
            16, c.key,
            8, c.digest,
            8, c.author.uid,
            8, (c.timestamp - _POSTGRES_EPOCH) // _MICROSECOND,
            8, c.record.offset,
            4, c.author.tenant,
            4, partition,
            2, source,
        )
        for c in candidates
    ]  # fmt: skip
    rows.sort()  # By key, so that two workers with the same ids cannot deadlock.
    try:
        data = memoryview(b"".join([_HEADER, *rows, _TRAILER]))
        await db.copy_to_table("ledger", source=data, columns=_COLUMNS, format="binary")  # type: ignore[arg-type]
    except asyncpg.UniqueViolationError:
        raise Taken from None


async def known_digests(db: Connection, candidates: Sequence[Candidate]) -> dict[bytes, bytes | None]:
    """By key, for the ids that are taken. An erased event has no digest: None, or `ERASED_PERSONAL`."""
    keys, tenants = [c.key.hex() for c in candidates], [c.author.tenant for c in candidates]
    rows = await db.fetch(SQL["digests"], keys, tenants)
    return {key: digest for key, digest in rows}


def repeats_erased(candidate: Candidate, digest: bytes | None) -> bool:
    """A business action cannot be a repeat of a personal event, so it is a conflict, and is kept."""
    return digest is None or (digest == ERASED_PERSONAL and candidate.origin().action_type in PERSONAL_TYPES)


async def find_entries(db: Connection, tenant: int, keys: Sequence[bytes]) -> dict[bytes, Entry]:
    """With `uid` and `occurred_at`, an entry leads to its row through an index."""
    return {key: Entry(*rest) for key, *rest in await db.fetch(SQL["entries"], tenant, [key.hex() for key in keys])}
