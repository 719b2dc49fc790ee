"""The dead letters that bear an event's id."""

from typing import NamedTuple

from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


class Letters(NamedTuple):
    conflicts: int
    reason: str | None  # of the latest that is no conflict


async def letters_about(db: Connection, event_key: bytes, owners: list[bytes] | None) -> Letters:
    """Those of the owners given, or of anyone."""
    [row] = await db.fetch(SQL["letters"], event_key, owners)
    return Letters(*row)
