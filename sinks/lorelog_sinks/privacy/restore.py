"""Keeping a restored database out of use until the journal has been applied to it."""

import asyncio
from uuid import UUID

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Connection, Database


def guarded_database(settings: Settings, name: str) -> Database:
    """Checks each new pooled connection. That needs Kafka only after PostgreSQL was restarted or copied."""
    return Database(settings, name, on_connect=Guard(settings).admit)


class Guard:
    """Without Kafka, a guard that has been watching can still tell a restart from a restore."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._catching_up: asyncio.Task[Unavailable | None] | None = None
        self._outage: Unavailable | None = None  # what the last attempt met
        self._watching = False
        self._newest: UUID | None = None  # the journal's last entry, when last seen

    async def watch(self, db: Connection) -> None:
        """`admit`, for the writer. Call it whenever the journal grows."""
        await self.admit(db)
        self._newest = await db.fetchval("select id from journal order by number desc limit 1")
        self._watching = True

    async def admit(self, db: Connection) -> None:
        """Returns once the database is known to hold all that the journal does."""
        if not await db.fetchval("select to_regproc('journal_checked') is not null"):
            return  # `load_installation` says what to do about a schema that is out of date.
        while not await db.fetchval("select journal_checked()"):
            if self._catching_up is None or self._catching_up.done():
                self._catching_up = asyncio.create_task(self._catch_up())
            attempt = self._catching_up
            if self._outage and await self._lost_nothing(db):
                return  # without waiting for Kafka to fail again
            # It goes on when a caller gives up waiting for its connection.
            if (outage := await asyncio.shield(attempt)) and not await self._lost_nothing(db):
                raise outage
        self._outage = None

    async def _catch_up(self) -> Unavailable | None:
        from lorelog_sinks.privacy.recovery import catch_up

        outage = None
        try:
            await catch_up(self._settings)
        except Unavailable as error:
            outage = error
        finally:
            self._outage = outage  # Any other failure ends the lenience.
        return outage

    async def _lost_nothing(self, db: Connection) -> bool:
        return self._watching and bool(await db.fetchval("select journal_reaches($1)", self._newest))
