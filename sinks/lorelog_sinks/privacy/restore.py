"""Keeping a restored database out of use until the journal has been applied to it."""

import asyncio

from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Connection, Database


def guarded_database(settings: Settings, name: str) -> Database:
    """Checks each new pooled connection. That needs Kafka only after PostgreSQL was restarted or copied."""
    return Database(settings, name, on_connect=Guard(settings).admit)


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._catching_up: asyncio.Task[object] | None = None

    async def admit(self, db: Connection) -> None:
        """Returns once the database is known to hold all that the journal does."""
        if not await db.fetchval("select to_regproc('journal_checked') is not null"):
            return  # `load_installation` says what to do about a schema that is out of date.
        while not await db.fetchval("select journal_checked()"):
            if self._catching_up is None or self._catching_up.done():
                from lorelog_sinks.privacy.recovery import catch_up

                self._catching_up = asyncio.create_task(catch_up(self._settings))
            # It goes on when a caller gives up waiting for its connection.
            await asyncio.shield(self._catching_up)
