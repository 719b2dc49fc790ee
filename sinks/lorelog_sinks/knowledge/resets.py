"""Dropping what was derived, when its sources change.

Each call belongs in the transaction that makes the change, with the persons locked. It takes effect at the commit,
because the remaining events are queued again and reads fold in what is queued.
"""

from collections.abc import Collection

from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def recompute(db: Connection, tenant: int, uids: Collection[int]) -> None:
    """After a link or an unlink, with the UIDs of both sides."""
    for statement in "count_reset", "requeue", "drop_habits":
        await db.execute(SQL[statement], tenant, list(uids))


async def rebuild(db: Connection, tenant: int, uids: Collection[int]) -> None:
    """Starts again from the events. The habits stay until they are mined anew."""
    for statement in "count_reset", "requeue", "drop_samples":
        await db.execute(SQL[statement], tenant, list(uids))


async def forget_sources(
    db: Connection, tenant: int, uids: Collection[int], events: Collection[tuple[int, int]]
) -> None:
    """Before the rows of these events, given by UID and sequence number, are deleted. `uids` are all the person's."""
    if not events:
        return
    columns = list(zip(*events, strict=True))
    await db.execute(SQL["count_reset"], tenant, list(uids))
    await db.execute(SQL["forget_claims"], tenant, *columns)
    if sampled := await db.fetchval(SQL["forget_samples"], tenant, list(uids), *columns):
        await db.execute(SQL["drop_samples"], tenant, sampled)


async def count_resets(db: Connection, tenant: int, uids: Collection[int]) -> int:
    """Read it before anything else, and again with the persons locked. If it differs, the work between is void."""
    return int(await db.fetchval(SQL["resets"], tenant, list(uids)))
