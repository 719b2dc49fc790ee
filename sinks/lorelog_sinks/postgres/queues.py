"""Reading a queue in the order of an index, whatever the planner believes of its size."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lorelog_sinks.postgres.database import Connection

_BY_INDEX = "set local enable_seqscan = off; set local enable_bitmapscan = off; set local enable_sort = off"


@asynccontextmanager
async def by_index(db: Connection) -> AsyncIterator[None]:
    """A transaction in which a statement's `order by` picks its index.

    A queue is nearly empty when it is analysed, and a backfill fills it long before the next time.
    """
    async with db.transaction():
        await db.execute(_BY_INDEX)
        yield
