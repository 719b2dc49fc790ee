"""Comparing the database with the journal topic, and making up for what a restore took back."""

import logging
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

import msgspec

from lorelog_schemas.errors import Halt
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Record
from lorelog_schemas.settings import Settings
from lorelog_sinks.kafka.inspector import Inspector, Span
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.installation import Installation, load_installation, stop_ingest
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.people import Person, find_person
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import all_tenants
from lorelog_sinks.privacy import journal, links
from lorelog_sinks.privacy.erasure import apply_erasure
from lorelog_sinks.privacy.forgetting import forget_again
from lorelog_sinks.privacy.journal import (
    Entry,
    Erased,
    Forgot,
    Linked,
    Mark,
    Numbered,
    Reprieved,
    Revoked,
    Subject,
    Unbound,
    Unlinked,
)

SQL = load_statements(__file__)
log = logging.getLogger(__name__)
_RECORDS_AT_ONCE = 500


class CaughtUp(NamedTuple):
    restored: bool
    applied: int


async def catch_up(settings: Settings, *, restored: bool = False) -> CaughtUp:
    """Applies the entries that the database lacks, all or none.

    Any such entry shows a restore, and so does a database that has been copied. `restored` says so outright.
    """
    async with Database(settings, "journal") as database, Inspector(settings) as inspector:
        installation, topic = await load_installation(database), settings.journal_topic
        topic_id, spans = await inspector.topic_id(topic), await inspector.spans(topic)
        if len(spans) != 1:
            raise Halt(f"The topic `{topic}` must have one partition, which keeps the journal in order.")
        async with database.session() as db:
            await db.execute(f"set lock_timeout = '100s'; select pg_advisory_lock({Lock.ERASURE}, 0)")
            [(known_id, position, copied)] = await db.fetch(SQL["position"])
            intact = known_id in (None, topic_id) and spans[0].first <= position <= spans[0].end
            unread = Span(position if intact else spans[0].first, spans[0].end)
            missing = await _read_missing(db, inspector, topic, installation, unread)
            restored = restored or copied or bool(missing)
            async with db.transaction():
                if restored:
                    await stop_ingest(db)
                    await _Replay(db, installation.hasher).apply(missing)
                    await db.execute(SQL["begin_epoch"])
                if not intact:
                    log.warning("the topic %s has lost entries, and is sent all that the database holds", topic)
                    await db.execute(SQL["send_again"])
                await db.execute(SQL["checked"], topic_id, unread.end, restored)
    applied = sum(not isinstance(numbered.entry, Mark) for numbered in missing)
    if restored:
        log.warning("PostgreSQL was restored: %d entries of the journal were applied, and devices resync", applied)
        if not intact:
            log.warning("the journal has lost entries too: repeat the erasures and revocations made since the backup")
    return CaughtUp(restored, applied)


async def forget_in_new_tenants(database: Database, hasher: Hasher) -> None:
    """A tenant that was created after the backup gets its forgotten events back when it is created again."""
    async with database.writer() as db:
        awaited = await journal.awaited_tenants(db)
        tenants = await all_tenants(db) if awaited else []
    for tenant in tenants:
        if (tenant_hash := hasher.owner(tenant.name)) in awaited:
            async with database.transaction() as db:
                for entry in await journal.release(db, tenant_hash):
                    await forget_again(db, hasher, tenant, entry)


async def _read_missing(
    db: Connection, inspector: Inspector, topic: str, installation: Installation, span: Span
) -> list[Numbered]:
    missing: dict[UUID, Numbered] = {}
    while records := (await inspector.read(topic, {0: span}, _RECORDS_AT_ONCE))[0]:
        ours = [_decode(topic, record) for record in records if record.key == installation.name.encode()]
        unknown = await journal.unknown(db, [numbered.id for numbered in ours])
        missing |= {numbered.id: numbered for numbered in ours if numbered.id in unknown}  # A repeat keeps its place.
        span = Span(records[-1].offset + 1, span.end)
    return list(missing.values())


def _decode(topic: str, record: Record) -> Numbered:
    try:
        return journal.decode_record(record.value or b"")
    except msgspec.DecodeError as error:
        raise Halt(f"Offset {record.offset} of `{topic}` is from a newer Lorelog, or damaged: {error}") from None


class _Replay:
    """The journal names users by their hashes, so the ids of the tenants concerned are hashed once."""

    def __init__(self, db: Connection, hasher: Hasher) -> None:
        self._db = db
        self._hasher = hasher
        self._tenants: dict[bytes, Tenant] = {}
        self._user_ids: dict[bytes, str] = {}

    async def apply(self, missing: Sequence[Numbered]) -> None:
        self._tenants = {self._hasher.owner(tenant.name): tenant for tenant in await all_tenants(self._db)}
        await self._learn_users([numbered.entry for numbered in missing])
        for numbered in missing:
            entry = numbered.entry
            early = entry.tenant if isinstance(entry, Forgot) and entry.tenant not in self._tenants else None
            await journal.adopt(self._db, numbered, waits_for=early)
            await self._apply(entry)

    async def _learn_users(self, entries: Sequence[Entry]) -> None:
        about_users = [entry for entry in entries if isinstance(entry, Linked | Unlinked | Erased)]
        wanted = {s.owner for e in about_users for s in ([e.leaver] if isinstance(e, Unlinked) else e.subjects)}
        for tenant_hash in {entry.tenant for entry in about_users} & self._tenants.keys():
            tenant = self._tenants[tenant_hash]
            await links.welcome(self._db, self._hasher, tenant)
            async for (user_id,) in self._db.cursor(SQL["user_ids"], tenant.id, prefetch=10_000):
                if (owner := self._hasher.owner(tenant.name, user_id)) in wanted:
                    self._user_ids[owner] = user_id

    async def _apply(self, entry: Entry) -> None:
        match entry:
            case Revoked():
                await self._db.execute(SQL["revoke"], entry.credential)
            case Unbound():
                if await self._db.fetchval(SQL["unbind"], entry.role):
                    log.warning("the analyst %s was bound anew or unbound after the backup, and is unbound", entry.role)
            case Reprieved() if tenant := self._tenants.get(entry.tenant):
                if await self._db.fetchval(SQL["reprieve"], tenant.id):
                    log.warning("the retention policy of %s changed after the backup, and is cleared", tenant.name)
            case Linked():
                await self._link(entry)
            case Unlinked():
                await links.stop_awaiting(self._db, entry.leaver)
                if person := await self._person(entry.tenant, entry.leaver):
                    await links.detach(
                        self._db, self._tenants[entry.tenant], person, self._user_ids[entry.leaver.owner]
                    )
            case Forgot() if entry.tenant in self._tenants:
                await forget_again(self._db, self._hasher, self._tenants[entry.tenant], entry)
            case Erased():
                await self._erase(entry)

    async def _link(self, entry: Linked) -> None:
        handles = set()
        for subject in entry.subjects:
            person = await self._person(entry.tenant, subject)
            handles.add(person.handle if person else await links.await_id(self._db, entry.tenant, subject))
        await links.merge(self._db, self._tenants.get(entry.tenant), handles)

    async def _erase(self, entry: Erased) -> None:
        people = [(subject, await self._person(entry.tenant, subject)) for subject in entry.subjects]
        uids = [person.uids[self._user_ids[subject.owner]] for subject, person in people if person]
        await apply_erasure(self._db, entry, self._tenants.get(entry.tenant), uids)
        if entry.whole_tenant:
            self._tenants.pop(entry.tenant, None)

    async def _person(self, tenant_hash: bytes, subject: Subject) -> Person | None:
        tenant, user_id = self._tenants.get(tenant_hash), self._user_ids.get(subject.owner)
        return await find_person(self._db, tenant.id, user_id) if tenant and user_id else None
