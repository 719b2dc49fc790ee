"""Joining ids into one person, and parting them. Rows keep their UIDs, so neither moves a memory."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from lorelog_schemas.api.privacy import Identities
from lorelog_schemas.changes import LINKED, UNLINKED, Change
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.settings import Settings
from lorelog_sinks.knowledge.resets import recompute
from lorelog_sinks.postgres.database import Connection, Database, Row
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.outbox import announce
from lorelog_sinks.postgres.people import Person, create_people, find_person
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import to_tenant
from lorelog_sinks.privacy import journal
from lorelog_sinks.privacy.journal import Subject
from lorelog_sinks.remnants import drop_cached, drop_trace_queries

SQL = load_statements(__file__)
MOST_IDS = 1000  # Each event of a person updates the rows of all their ids.


async def identities(db: Connection, tenant: Tenant, user_id: str) -> Identities:
    rows = await db.fetch(SQL["identities"], tenant.id, user_id)
    if not rows:
        return Identities(None, 0, [user_id])
    return Identities(rows[0]["person"], rows[0]["version"], [row["external_id"] for row in rows])


async def link(database: Database, hasher: Hasher, tenant: Tenant, user_id: str, other_id: str) -> Identities:
    """Makes one person of the persons of both ids. Neither need be known."""
    _require_two(user_id, other_id)
    async with database.transaction() as db:
        await _lock_identities(db, tenant)
        names = [(tenant.id, user_id), (tenant.id, other_id)]
        await create_people(db, names)
        await welcome(db, hasher, tenant)
        people = await create_people(db, names)
        if len(people) > MOST_IDS:
            raise Rejected(f"A person may have at most {MOST_IDS:,} ids.")
        if len(handles := {person.handle for person in people.values()}) > 1:
            await merge(db, tenant, handles)
            subjects = [Subject.of(hasher, tenant.name, name) for _, name in names]
            await journal.record(db, journal.Linked(hasher.owner(tenant.name), subjects))
        return await identities(db, tenant, user_id)


async def unlink(
    settings: Settings, database: Database, installation: Installation, tenant: Tenant, user_id: str, other_id: str
) -> Identities:
    """`other_id` leaves, alone, and all other ids stay with `user_id`. If the two are not linked, nothing changes."""
    _require_two(user_id, other_id)
    hasher = installation.hasher
    leaver = Subject.of(hasher, tenant.name, other_id)
    async with database.transaction() as db:
        await _lock_identities(db, tenant)
        await welcome(db, hasher, tenant)
        person = await find_person(db, tenant.id, user_id)
        if person and (other_id in person.uids or await stop_awaiting(db, leaver, person.handle)):
            await detach(db, tenant, person, other_id)
            await journal.record(db, journal.Unlinked(hasher.owner(tenant.name), leaver))
        left = await identities(db, tenant, user_id)
    if person and person.handle != left.person:
        await drop_cached(settings, installation, tenant.id, person.uids.values())
    return left


async def merge(db: Connection, tenant: Tenant | None, handles: Collection[str]) -> None:
    """After a restore, a handle may have only awaited ids, and even the tenant may be yet to come."""
    rows = await db.fetch(SQL["lock_members"], tenant.id, list(handles)) if tenant else []
    known = {row["person"] for row in rows}
    if tenant and len(known) > 1:
        handle = await _regroup(db, tenant, [rows], LINKED)
    else:
        handle = min(known or handles)
    await db.execute(SQL["move_awaited"], list(handles), handle)


async def detach(db: Connection, tenant: Tenant, person: Person, leaver: str) -> None:
    rows = await db.fetch(SQL["lock_members"], tenant.id, [person.handle])
    leaving = [row for row in rows if row["external_id"] == leaver]
    staying = [row for row in rows if row["external_id"] != leaver]
    if leaving and staying:
        handle = await _regroup(db, tenant, [staying, leaving], UNLINKED)
        await drop_trace_queries(db, tenant.id, list(person.uids.values()))
        await db.execute(SQL["move_awaited"], [person.handle], handle)
    elif leaving:
        await db.execute(SQL["move_awaited"], [person.handle], await db.fetchval(SQL["new_handle"]))


async def await_id(db: Connection, tenant_hash: bytes, subject: Subject) -> str:
    """The handle of the person whom this id will join when it appears."""
    return str(await db.fetchval(SQL["await_id"], *subject, tenant_hash))


async def stop_awaiting(db: Connection, subject: Subject, handle: str | None = None) -> bool:
    return bool(await db.fetchval(SQL["stop_awaiting"], subject.owner, handle))


async def awaited_with(db: Connection, subject: Subject, handle: str | None) -> list[Subject]:
    """The awaited ids of this id's person."""
    return [Subject(*row) for row in await db.fetch(SQL["awaited_with"], subject.owner, handle)]


async def welcome(db: Connection, hasher: Hasher, tenant: Tenant) -> None:
    """Gives the tenant's new users the links that a restore is holding for them. Call with identities locked."""
    while rows := await db.fetch(SQL["take_newcomers"], tenant.id):
        names = {hasher.owner(tenant.name, name): name for (name,) in rows if name is not None}
        for (owner,) in await db.fetch(SQL["awaited_among"], list(names)):
            awaited = await db.fetchval(SQL["stop_awaiting"], owner, None)
            if person := await find_person(db, tenant.id, names[owner]):
                await merge(db, tenant, {awaited, person.handle})


async def welcome_all(database: Database, hasher: Hasher) -> None:
    async with database.writer() as db:
        tenants = [to_tenant(row) for row in await db.fetch(SQL["tenants_with_newcomers"])]
    for tenant in tenants:
        async with database.transaction() as db:
            await _lock_identities(db, tenant)
            await welcome(db, hasher, tenant)


async def require_alive(db: Connection, tenant: Tenant) -> None:
    if not await db.fetchval(SQL["tenant_exists"], tenant.id):
        raise Rejected(f"The tenant `{tenant.name}` has been erased.")


def _require_two(user_id: str, other_id: str) -> None:
    if user_id == other_id:
        raise Rejected("`user_id` and `other_id` must differ.")


async def _lock_identities(db: Connection, tenant: Tenant) -> None:
    """Keeps out erasures, and the tenant's other links. Ingest goes on."""
    await db.execute(SQL["lock_identities"], Lock.INGEST, Lock.ERASURE, tenant.id)
    await require_alive(db, tenant)


async def _regroup(db: Connection, tenant: Tenant, groups: Sequence[Sequence[Row]], kind: str) -> str:
    """Makes a new person of each group of locked rows, and returns the first one's handle.

    Each id hears of it under its new handle, and whoever follows an old handle hears of it there.
    """
    rows = [row for group in groups for row in group]
    version, now = max(row["version"] for row in rows) + 1, datetime.now(UTC)
    audience: list[tuple[str | None, str]] = [(None, handle) for handle in sorted({row["person"] for row in rows})]
    handles = []
    for group in groups:
        handles.append(handle := await db.fetchval(SQL["new_handle"]))
        await db.execute(SQL["regroup"], tenant.id, [row["uid"] for row in group], handle, version, now, kind)
        audience += [(row["external_id"], handle) for row in group]
    await announce(db, [Change(None, tenant.name, user, to, kind, None, None, now, version) for user, to in audience])
    await recompute(db, tenant.id, [row["uid"] for row in rows])
    return str(handles[0])
