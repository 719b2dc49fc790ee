"""Writes the audit log, with one commit for all requests that wait at the time."""

import asyncio
from datetime import UTC, datetime

from lorelog_schemas.hashing import Hasher
from lorelog_sinks.metrics.api import AUDIT_SECONDS
from lorelog_sinks.postgres import audit
from lorelog_sinks.postgres.database import Database


class Auditor:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._month: tuple[int, int] | None = None
        self._gathering: list[audit.Entry] | None = None
        self._commit: asyncio.Task[None] | None = None

    def record(self, entry: audit.Entry) -> asyncio.Future[None]:
        """The result is done once the entry is durable. Cancelling it does not stop the write."""
        if self._gathering is None or self._commit is None:
            self._gathering = []
            self._commit = asyncio.create_task(self._write(self._gathering, self._commit))
        self._gathering.append(entry)
        return asyncio.shield(self._commit)

    async def aclose(self) -> None:
        if self._commit is not None:
            await asyncio.wait([self._commit])

    async def _write(self, entries: list[audit.Entry], previous: asyncio.Task[None] | None) -> None:
        if previous is not None and not previous.done():
            await asyncio.wait([previous])
        self._gathering = None
        now = datetime.now(UTC)
        async with self._database.writer() as db:
            if self._month != (now.year, now.month):
                await audit.ensure_month(db, now)
                self._month = now.year, now.month
            with AUDIT_SECONDS.time():
                await audit.append(db, now, entries)


def pseudonym(hasher: Hasher, tenant_id: str, user_id: str) -> str:
    """Stands in the log for someone who signed in through OIDC, and has no UID."""
    return "u_" + hasher.owner(tenant_id, user_id).hex()[:16]
