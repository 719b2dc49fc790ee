"""Removing the dead letters of what is erased."""

import asyncio
from collections.abc import Container, Sequence

import msgspec

from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Database, Row
from lorelog_sinks.postgres.dead_letters import discard
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import all_tenants
from lorelog_sinks.privacy import jobs
from lorelog_sinks.privacy.jobs import Job
from lorelog_sinks.privacy.journal import Subject
from lorelog_sinks.privacy.letter_search import Letter

SQL = load_statements(__file__)


async def purge_letters(db: Connection, hasher: Hasher, job: Job) -> None:
    owners = [subject.owner for subject in job.targets.subjects]
    if job.kind == "person":
        await _purge(db, job, "of_owners", owners, job.last_letter)
        await _search(db, hasher, job, job.tenant_name)
    elif job.kind == "tenant":
        await _purge(db, job, "of_tenant", job.tenant_name, job.last_letter)
        await _search(db, hasher, job, None)
    else:
        await _purge(db, job, "of_events", job.targets.event_keys, owners, job.tenant)


async def screen_letters(database: Database, hasher: Hasher) -> None:
    """Searches new ownerless letters for whoever was erased after they were published."""
    while True:
        async with database.writer() as db:
            if not (rows := await db.fetch(SQL["unscreened"])):
                return
            for number, at, last_letter, tenant, targets in await db.fetch(
                SQL["erased_since"], min(row["published_at"] for row in rows)
            ):
                earlier = [row for row in rows if row["published_at"] < at and row["id"] > last_letter]
                await _discard_theirs(db, hasher, number, tenant, jobs.decode_targets(targets).subjects, earlier)
            await db.execute(SQL["mark_screened"], [row["id"] for row in rows])


async def _purge(db: Connection, job: Job, statement: str, *arguments: object) -> None:
    while ids := [row[0] for row in await db.fetch(SQL[statement], *arguments)]:
        await jobs.count_removed(db, job.number, dead_letters=await discard(db, ids))


async def _search(db: Connection, hasher: Hasher, job: Job, tenant: str | None) -> None:
    after = 0
    while rows := await db.fetch(SQL["ownerless"], job.tenant_name, after, job.last_letter):
        await _discard_theirs(db, hasher, job.number, tenant, job.targets.subjects, rows)
        after = rows[-1]["id"]


async def _discard_theirs(
    db: Connection, hasher: Hasher, number: int, tenant: str | None, subjects: Sequence[Subject], rows: Sequence[Row]
) -> None:
    """The subjects are users of `tenant`, or without one a tenant."""

    def is_theirs(row: Row, tenants: Container[str]) -> bool:
        letter = Letter(row["tenant_name"], row["key"], msgspec.msgpack.decode(row["headers"]), row["record"])
        return letter.is_of_user(hasher, tenant, subjects, tenants) if tenant else letter.is_of_tenant(hasher, subjects)

    if rows:
        tenants = {known.name for known in await all_tenants(db)}
        if ids := await asyncio.to_thread(lambda: [row["id"] for row in rows if is_theirs(row, tenants)]):
            await jobs.count_removed(db, number, dead_letters=await discard(db, ids))
