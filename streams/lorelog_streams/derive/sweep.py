"""Following the counters of all users, which costs ingest nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.people import Stale
from lorelog_sinks.postgres.tenants import all_tenants
from lorelog_streams.derive.pace import Pace

Step = Callable[[Tenant, int], Awaitable[int | None]]  # from a UID to the one to go on from, or None at the end
_PATIENCE = 10  # Nobody waits for this work.
_REST = 2  # times as long as a step took
_IDLE_REST = 100  # times as long as it took to find nothing
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1, 30


async def sweep(database: Database, pace: Pace, step: Step) -> None:
    """One pass, in which tenants take turns, and then a pause."""
    async with database.writer() as db:
        places = dict.fromkeys(await all_tenants(db), -1)
    idle = 0.0
    while places:
        for tenant, after in list(places.items()):
            await pace.give_way(_PATIENCE)
            began = time.monotonic()
            with suppress(Stale):
                if (reached := await step(tenant, after)) is None:
                    del places[tenant]
                    idle += time.monotonic() - began
                    continue
                places[tenant] = reached
            await asyncio.sleep(_REST * (time.monotonic() - began))
    await asyncio.sleep(min(max(_IDLE_REST * idle, _SHORTEST_PAUSE), _LONGEST_PAUSE))
