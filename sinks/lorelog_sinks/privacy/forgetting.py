"""Removing single memories, with all that was made of them. What lies outside PostgreSQL is left to a job."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from lorelog_schemas.changes import FORGOTTEN
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.knowledge.resets import forget_sources
from lorelog_sinks.postgres.actions import ledger_keys
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.outbox import Notice, record_changes
from lorelog_sinks.postgres.people import Person, advance, find_people
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.privacy import jobs, journal
from lorelog_sinks.privacy.journal import Claim, Forgot, Subject
from lorelog_sinks.privacy.purge import clear_ledger, purge_memories
from lorelog_sinks.remnants import drop_trace_queries

SQL = load_statements(__file__)
_AT_ONCE = 2000  # to a journal entry and to a row of the outbox


class Memory(NamedTuple):
    uid: int
    seq: int
    event_id: str
    action_type: str
    scope: str


async def lock_people(db: Connection, tenant: Tenant, uids: Collection[int]) -> list[Person]:
    """The persons of those UIDs that exist. Their memories then stay as they are until the transaction ends."""
    names = [(tenant.id, row[0]) for row in await db.fetch(SQL["names"], tenant.id, list(uids))]
    people = list(set((await find_people(db, names)).values()))
    if people:
        await advance(db, people, {})
    return people


async def find_by_event(
    db: Connection, hasher: Hasher, tenant: Tenant, person: Person, event_ids: Sequence[str]
) -> list[Memory]:
    keys, uids = ledger_keys(hasher, tenant, event_ids), list(person.uids.values())
    return [Memory(*row) for row in await db.fetch(SQL["by_event"], tenant.id, uids, keys, event_ids)]


async def find_by_target(db: Connection, tenant: Tenant, person: Person, target_id: str) -> list[Memory]:
    return [Memory(*row) for row in await db.fetch(SQL["by_target"], tenant.id, list(person.uids.values()), target_id)]


async def find_forgotten(db: Connection, tenant: Tenant, person: Person, event_ids: Collection[str]) -> list[Memory]:
    """Those of the events that this person has forgotten before."""
    rows = await db.fetch(SQL["forgotten"], tenant.id, list(person.uids.values()), list(event_ids), FORGOTTEN)
    return [Memory(*row) for row in rows]


async def forget(db: Connection, hasher: Hasher, tenant: Tenant, person: Person, memories: Sequence[Memory]) -> str:
    """Call with the person locked since the memories were found. Returns the receipt's id."""
    receipt_id = await remove(db, hasher, tenant, [person], memories, "memories")
    for start in range(0, len(memories), _AT_ONCE):
        keys = ledger_keys(hasher, tenant, [memory.event_id for memory in memories[start : start + _AT_ONCE]])
        claims = [Claim(*row) for row in await db.fetch(SQL["claims"], tenant.id, keys)]
        await journal.record(db, Forgot(hasher.owner(tenant.name), claims))
    return receipt_id


async def forget_again(db: Connection, hasher: Hasher, tenant: Tenant, entry: Forgot) -> None:
    """In a restored database, which may hold the events or have yet to be sent them."""
    keys, *positions = zip(*entry.claims, strict=True)
    wanted = [key.hex() for key in keys]
    await db.execute(SQL["claim"], tenant.id, wanted, *positions)
    people = await lock_people(db, tenant, [row[0] for row in await db.fetch(SQL["owners"], tenant.id, wanted)])
    near = [Memory(*row) for row in await db.fetch(SQL["by_key"], tenant.id, wanted)]
    meant = set(keys)
    if memories := [memory for memory in near if hasher.event(tenant.name, memory.event_id) in meant]:
        await remove(db, hasher, tenant, people, memories, "memories")


async def remove(
    db: Connection,
    hasher: Hasher,
    tenant: Tenant,
    people: Sequence[Person],
    memories: Sequence[Memory],
    kind: jobs.Kind,
) -> str:
    """`people` are the owners, locked."""
    owners = {uid: (name, person) for person in people for name, uid in person.uids.items()}
    places: defaultdict[Person, list[tuple[int, int]]] = defaultdict(list)
    for memory in memories:
        places[owners[memory.uid][1]].append((memory.uid, memory.seq))
    types = {hasher.event(tenant.name, memory.event_id): memory.action_type for memory in memories}
    targets = jobs.Targets(event_keys=list(types))
    for person, theirs in places.items():
        await forget_sources(db, tenant.id, list(person.uids.values()), theirs)
        targets.subjects += [Subject.of(hasher, tenant.name, name) for name in person.uids]
        targets.uids += person.uids.values()
        targets.memories += theirs
    await drop_trace_queries(db, tenant.id, targets.uids)
    await purge_memories(db, tenant.id, targets.memories)
    await clear_ledger(db, tenant.id, types)
    for start in range(0, len(memories), _AT_ONCE):
        await _log(db, tenant, owners, memories[start : start + _AT_ONCE])
    await jobs.add_job(db, receipt_id := jobs.new_receipt_id(), tenant, kind, targets)
    return receipt_id


async def _log(
    db: Connection, tenant: Tenant, owners: dict[int, tuple[str, Person]], memories: Sequence[Memory]
) -> None:
    counts = Counter(memory.uid for memory in memories)
    notices = [Notice(uid, scope, event_id, action_type) for uid, _, event_id, action_type, scope in memories]
    people = {uid: owners[uid][1] for uid in counts}
    await record_changes(db, tenant, people, FORGOTTEN, notices, {uid: -count for uid, count in counts.items()})
