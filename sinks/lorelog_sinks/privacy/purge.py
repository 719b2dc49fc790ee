"""Deleting rows in bounded chunks. Tables are found by their columns, so none that is added later can be missed."""

from collections.abc import Mapping, Sequence

from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.privacy import jobs
from lorelog_sinks.privacy.erasure import remove_users
from lorelog_sinks.privacy.jobs import Job

SQL = load_statements(__file__)
_ROWS = 5000
_USERS = 500


async def tables_with(db: Connection, *columns: str) -> list[str]:
    """Quoted names, those that refer to others first."""
    return [row[0] for row in await db.fetch(SQL["tables"], columns)]


async def purge_users(db: Connection, hasher: Hasher, job: Job, uids: Sequence[int]) -> None:
    """Call outside a transaction, once their `users` rows are gone."""
    if not uids:
        return
    while await _purge_actions(db, hasher, job, uids):
        pass
    for table in await tables_with(db, "tenant", "uid"):
        statement = SQL["of_users"].format(table=table)
        while table != "user_actions" and await db.fetchval(statement, job.tenant, _ROWS, uids):
            pass


async def purge_tenant(db: Connection, hasher: Hasher, job: Job) -> None:
    """Call outside a transaction. The job always names the users that are gone while their rows are not."""
    uids, after = job.targets.uids, -1
    while True:
        await purge_users(db, hasher, job, uids)
        async with db.transaction():
            uids = [row[0] for row in await db.fetch(SQL["next_users"], job.tenant, after, _USERS)]
            await remove_users(db, job.tenant, job.tenant_name, uids)
            await jobs.hold_users(db, job, uids)
        if not uids:
            break
        after = uids[-1]
    # Rows of a person whose own erasure is unfinished have no user, and their digests must go too.
    while uids := [row[0] for row in await db.fetch(SQL["any_owner"], job.tenant)]:
        await purge_users(db, hasher, job, uids)
    for table in await tables_with(db, "tenant"):
        while await db.fetchval(SQL["of_tenant"].format(table=table), job.tenant, _ROWS):
            pass


async def purge_memories(db: Connection, tenant: int, memories: Sequence[tuple[int, int]]) -> None:
    """The rows with these UIDs and sequence numbers, in every table."""
    tables = await tables_with(db, "tenant", "uid", "seq")
    for start in range(0, len(memories), _ROWS):
        uids, seqs = zip(*memories[start : start + _ROWS], strict=True)
        for table in tables:
            await db.execute(SQL["of_memories"].format(table=table), tenant, uids, seqs)


async def clear_ledger(db: Connection, tenant: int, types: Mapping[bytes, str]) -> None:
    """Takes the events' action types by their keys. The keys stay, so that the events are not stored again."""
    for personal in True, False:
        if keys := [key.hex() for key, action_type in types.items() if (action_type in PERSONAL_TYPES) is personal]:
            await db.execute(SQL["clear_ledger"], tenant, keys, personal)


async def _purge_actions(db: Connection, hasher: Hasher, job: Job, uids: Sequence[int]) -> int:
    # One transaction, because only the rows lead to their ledger entries.
    async with db.transaction():
        rows = await db.fetch(SQL["actions"], job.tenant, _ROWS, uids)
        await clear_ledger(db, job.tenant, {hasher.event(job.tenant_name, event_id): kind for event_id, kind in rows})
        await jobs.count_removed(db, job.number, events=len(rows))
    return len(rows)
