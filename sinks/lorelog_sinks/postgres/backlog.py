"""What is stored, and what work waits in the database."""

from collections import defaultdict
from typing import NamedTuple

from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


class Waiting(NamedTuple):
    size: int = 0
    age: float = 0  # of the oldest, in seconds


class Backlog(NamedTuple):
    events: int
    dead_letters: int
    waiting: defaultdict[str, Waiting]  # by stage: notify, index, rebuild, derive


async def read_backlog(db: Connection, tenant: int | None = None, tenant_name: str | None = None) -> Backlog:
    """Notifications are counted for all tenants: they wait in shared batches."""
    [(events, dead_letters)] = await db.fetch(SQL["stored"], tenant, tenant_name)
    waiting = defaultdict(Waiting, {stage: Waiting(*rest) for stage, *rest in await db.fetch(SQL["pending"], tenant)})
    [notifications] = await db.fetch(SQL["notifications"])
    waiting["notify"] = Waiting(*notifications)
    return Backlog(events, dead_letters, waiting)
