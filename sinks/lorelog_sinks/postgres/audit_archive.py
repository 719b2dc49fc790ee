"""Moving old months of the audit log into compressed files. A month is dropped only once its file is read back."""

import asyncio
import csv
import gzip
import hashlib
import os
import zlib
from datetime import date
from pathlib import Path

import asyncpg
import msgspec

from lorelog_schemas.errors import Halt, Unavailable
from lorelog_schemas.settings import Count, Section
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.locks import Lock, try_lock
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_ARCHIVER = 2  # the second key of the schema's lock; 0 and 1 make partitions
_LONG = 24 * 3600
_DROP_ATTEMPTS = 30


class ArchiveSettings(Section, frozen=True):
    audit_archive_dir: str = ""
    audit_archive_days: Count = 365


class Archive(msgspec.Struct):
    month: date
    records: int
    file: str | None = None  # this and the rest are None in a dry run
    bytes: int | None = None
    sha256: str | None = None


async def archive_due(database: Database, folder: Path, days: int, *, dry_run: bool = False) -> list[Archive]:
    """Each month that ended at least `days` ago. It may be interrupted at any point, and run again."""
    async with database.session("database_owner_url") as db:
        if not await try_lock(db, Lock.SCHEMA, _ARCHIVER):
            raise Halt("Another `lorelog audit archive` is running.")
        due = await db.fetch(SQL["due"], days)
        if dry_run:
            return [Archive(month, (await _tally(db, table))[0]) for table, month in due]
        return [await _archive(db, table, month, folder) for table, month in due]


async def list_archives(db: Connection) -> list[Archive]:
    return [Archive(*row) for row in await db.fetch(SQL["all"])]


def damage(archive: Archive, folder: Path) -> str | None:
    """What is wrong with the archive's file, if anything."""
    try:
        return None if _digest(folder / str(archive.file)) == archive.sha256 else "its checksum differs"
    except OSError as error:
        return error.strerror


async def _archive(db: Connection, table: str, month: date, folder: Path) -> Archive:
    async with db.transaction():
        await db.execute(f"lock table {table} in share mode")  # No row may arrive between the copy and the drop.
        tally = await _tally(db, table)
        draft = folder / f"{table}.partial"
        try:
            await _copy(db, table, draft)
            archive = await asyncio.to_thread(_publish, draft, month, tally)
        except (OSError, EOFError, zlib.error) as error:
            raise Halt(f"Cannot archive {month:%Y-%m} in {folder}, so it stays in PostgreSQL: {error}") from None
        await db.execute(SQL["record"], *msgspec.structs.astuple(archive))
        await _drop(db, table)
    return archive


async def _tally(db: Connection, table: str) -> tuple[int, int]:
    [(count, total)] = await db.fetch(SQL["tally"].format(table=table), timeout=_LONG)
    return count, int(total)


async def _copy(db: Connection, table: str, draft: Path) -> None:
    with gzip.GzipFile(draft, "wb", compresslevel=6, mtime=0) as packed:  # A second attempt makes the same file.
        await db.copy_from_table(table, output=packed, format="csv", header=True, timeout=_LONG)  # type: ignore[arg-type]


def _publish(draft: Path, month: date, tally: tuple[int, int]) -> Archive:
    """The checksum is part of the name, so a month's archive from before a restore is never replaced."""
    _sync(draft)
    if _read_back(draft) != tally:
        raise OSError("the file does not hold the records that were written")
    digest = _digest(draft)
    file = draft.rename(draft.with_suffix(f".{digest[:12]}.csv.gz"))
    _sync(file.parent)
    return Archive(month, tally[0], file.name, file.stat().st_size, digest)


def _read_back(file: Path) -> tuple[int, int]:
    """The count and the sum of the ids. Decompressing checks every byte against gzip's own checksum."""
    csv.field_size_limit(2**30)  # A batch of events lists all their keys in one field.
    count = total = 0
    with gzip.open(file, "rt", encoding="utf-8", newline="") as lines:
        for record in csv.DictReader(lines):
            count, total = count + 1, total + int(record["id"])
    return count, total


async def _drop(db: Connection, table: str) -> None:
    """Every request queues behind a drop that waits for a long reader, so it waits briefly and tries again."""
    await db.execute("set local lock_timeout = '200ms'")
    for _ in range(_DROP_ATTEMPTS):
        try:
            async with db.transaction():
                await db.execute(f"drop table {table}")
                return
        except asyncpg.LockNotAvailableError:
            await asyncio.sleep(2)
    raise Unavailable(f"A long query, such as a backup, holds the audit log, so {table} stays. Try again later.")


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
