"""Plans for statements that read a few rows of `user_actions` along an index."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def plan_walks(db: Connection) -> None:
    """For the rest of the transaction, statements follow indexes, and are planned once for each connection."""
    await db.execute(SQL["walk"])


@asynccontextmanager
async def walking(db: Connection) -> AsyncIterator[None]:
    """`plan_walks`, where other statements may follow in the transaction."""
    await plan_walks(db)
    yield
    await db.execute(SQL["freely"])


@asynccontextmanager
async def looking_up(db: Connection, target_ids: Sequence[str]) -> AsyncIterator[bool]:
    """Yields whether the targets have so few rows that all may be read. `db` is the reader.

    If so, the block is `walking`, and its statement must hide other conditions from the planner with `is true`. If not,
    the person's rows may be fewer, and the planner must see the values to choose.
    """
    async with walking(db):
        if quiet := await db.fetchval(SQL["are_quiet"], target_ids):
            yield True
    if not quiet:
        yield False
