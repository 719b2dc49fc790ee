"""Forgetting a tenant's events once they are old. Nothing expires unless an operator has set a policy."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec

from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.dead_letters import discard
from lorelog_sinks.postgres.people import Stale
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import to_tenant
from lorelog_sinks.privacy import journal
from lorelog_sinks.privacy.forgetting import Memory, lock_people, remove

SQL = load_statements(__file__)
_USERS, _ROWS = 200, 2000


class Policy(msgspec.Struct):
    tenant: Tenant
    days: int
    action_types: list[str] | None  # None: all, and the dead letters too


class Expired(msgspec.Struct):
    tenant_id: str
    before: datetime
    events: int = 0
    dead_letters: int = 0


async def set_policy(db: Connection, hasher: Hasher, policy: Policy) -> None:
    """Call it in a transaction."""
    await clear_policy(db, hasher, policy.tenant)
    await db.execute(SQL["set"], policy.tenant.id, policy.days, policy.action_types)


async def clear_policy(db: Connection, hasher: Hasher, tenant: Tenant) -> bool:
    """Call it in a transaction. The journal keeps a restore from bringing the policy back."""
    if cleared := bool(await db.fetchval(SQL["clear"], tenant.id)):
        await journal.record(db, journal.Reprieved(hasher.owner(tenant.name)))
    return cleared


async def all_policies(db: Connection) -> list[Policy]:
    return [Policy(to_tenant(row), row["days"], row["action_types"]) for row in await db.fetch(SQL["all"])]


async def count_expired(db: Connection, policy: Policy) -> Expired:
    """What `expire` would remove now."""
    before, tenant = _cutoff(policy), policy.tenant
    [row] = await db.fetch(SQL["count"], tenant.id, before, policy.action_types, tenant.name, timeout=3600)
    return Expired(tenant.name, before, *row)


async def expire(database: Database, hasher: Hasher, policy: Policy) -> Expired:
    """In short transactions, each of which leaves a job for the vectors. It stops if the policy changes."""
    result, after = Expired(policy.tenant.name, _cutoff(policy)), -1
    while True:
        async with database.writer() as db:
            uids = [row[0] for row in await db.fetch(SQL["users"], policy.tenant.id, after, _USERS)]
        if not uids:
            break
        with suppress(Stale):  # The same users are read again.
            while removed := await _expire_some(database, hasher, policy, result.before, uids):
                result.events += removed
            after = uids[-1]
    async with database.writer() as db:
        while policy.action_types is None and await _holds(db, policy):
            if not (rows := await db.fetch(SQL["letters"], policy.tenant.name, result.before)):
                break
            result.dead_letters += await discard(db, [row[0] for row in rows])
    return result


async def expire_due(database: Database, hasher: Hasher) -> None:
    """Each policy is taken up once an hour, by whichever process comes first."""
    while True:
        async with database.writer() as db:
            row = await db.fetchrow(SQL["take_due"])
        if row is None:
            return
        await expire(database, hasher, Policy(to_tenant(row), row["days"], row["action_types"]))


def _cutoff(policy: Policy) -> datetime:
    return datetime.now(UTC) - timedelta(days=policy.days)


async def _holds(db: Connection, policy: Policy) -> bool:
    return bool(await db.fetchval(SQL["holds"], policy.tenant.id, policy.days, policy.action_types))


async def _expire_some(
    database: Database, hasher: Hasher, policy: Policy, before: datetime, uids: Sequence[int]
) -> int:
    async def expired(of: Sequence[int]) -> list[Memory]:
        rows = await db.fetch(SQL["expired"], policy.tenant.id, before, policy.action_types, of, _ROWS)
        return [Memory(*row) for row in rows]

    async with database.transaction() as db:
        if not (owners := {memory.uid for memory in await expired(uids)}) or not await _holds(db, policy):
            return 0
        people = await lock_people(db, policy.tenant, owners)
        if not (memories := await expired([uid for person in people for uid in person.uids.values()])):
            raise Stale("The memories were removed meanwhile.")
        await remove(db, hasher, policy.tenant, people, memories, "expiry")
    return len(memories)
