"""The frame of each step of the derive role: read and think without locks, then lock, check and write."""

from collections.abc import Collection, Iterable
from enum import IntEnum
from typing import NamedTuple, Self

from lorelog_schemas.changes import DERIVED
from lorelog_schemas.events import Tenant
from lorelog_sinks.knowledge.resets import count_resets, rebuild
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.locks import Lock
from lorelog_sinks.postgres.outbox import Notice, record_changes
from lorelog_sinks.postgres.people import Person, Stale
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_REBUILT_AT_ONCE = 50


class Job(IntEnum):
    FOLD = 0
    MINE = 1
    EXTRACT = 2


class Span(NamedTuple):
    """Sequence numbers of one user."""

    uid: int
    after: int
    upto: int
    actions: int  # -1 unless `upto` is the user's last number


class Crew:
    """The persons of one step, within its transaction. That holds no snapshot and no row lock until `lock`."""

    def __init__(self, db: Connection, tenant: Tenant, people: dict[int, Person], resets: int) -> None:
        self._db, self._tenant, self._resets = db, tenant, resets
        self.people = people  # by each of their UIDs; those that were erased are absent

    @classmethod
    async def gather(cls, db: Connection, tenant: Tenant, uids: Collection[int]) -> Self:
        """Call it before reading anything that the result will depend on."""
        by_handle: dict[str, Person] = {}
        people = {}
        for handle, user_id, uid in await db.fetch(SQL["people"], tenant.id, list(uids)):
            person = people[uid] = by_handle.setdefault(handle, Person(tenant.id, handle, {}))
            person.uids[user_id] = uid
        return cls(db, tenant, people, await count_resets(db, tenant.id, people))

    async def lock(self, changed: Iterable[tuple[int, str]] = ()) -> None:
        """Announces one change for each person and scope, given by a UID and the scope.

        Raises `Stale` if anything was linked, unlinked, forgotten or erased since `gather`.
        """
        if not self.people:
            return
        notices = {(self.people[uid].handle, scope): Notice(uid, scope) for uid, scope in changed}
        await record_changes(self._db, self._tenant, self.people, DERIVED, list(notices.values()))
        if await count_resets(self._db, self._tenant.id, self.people) != self._resets:
            raise Stale("Something was forgotten meanwhile.")


def spans_within(marks: Iterable[Iterable[int]], room: int) -> list[Span]:
    """Shares out `room` numbers among marks: a UID, the number reached, its last number, and its count of actions."""
    spans = []
    for uid, after, last, actions in marks:
        upto = min(last, after + room)
        room -= upto - after
        spans.append(Span(uid, after, upto, actions if upto == last else -1))
    return spans


async def take_turn(db: Connection, job: Job, tenant: Tenant) -> bool:
    """Whether no other replica is at this job. The turn ends with the transaction, or when this process freezes."""
    return bool(await db.fetchval(SQL["take_turn"], Lock.DERIVE, tenant.id * len(Job) + job))


async def records_ingested(db: Connection) -> int:
    return int(await db.fetchval(SQL["ingested"]))


async def rebuild_people(database: Database, tenant: Tenant, uids: Collection[int]) -> None:
    async with database.transaction() as db:
        crew = await Crew.gather(db, tenant, uids)
        await crew.lock()
        await rebuild(db, tenant.id, crew.people)


async def rebuild_tenant(database: Database, tenant: Tenant) -> int:
    """Returns the number of users."""
    after, count = -1, 0
    while True:
        async with database.writer() as db:
            uids = [uid for (uid,) in await db.fetch(SQL["users"], tenant.id, after, _REBUILT_AT_ONCE)]
        if not uids:
            return count
        try:
            await rebuild_people(database, tenant, uids)
        except Stale:
            continue
        after, count = uids[-1], count + len(uids)
