"""The second step of an erasure: resumable, in bounded chunks, and safe in any number of processes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from lorelog_schemas.api.privacy import Step
from lorelog_schemas.errors import LorelogError, Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres import outbox
from lorelog_sinks.postgres.database import Connection, Database
from lorelog_sinks.postgres.generations import all_generations
from lorelog_sinks.postgres.installation import Installation
from lorelog_sinks.postgres.locks import Lock, try_lock, unlock
from lorelog_sinks.privacy import jobs, journal, purge
from lorelog_sinks.privacy.jobs import Job
from lorelog_sinks.privacy.letters import purge_letters
from lorelog_sinks.remnants import drop_cached
from lorelog_sinks.vectors.interface import Key
from lorelog_sinks.vectors.rules import CHANGE_SECONDS
from lorelog_sinks.webhooks.feed import WebhookFeed

log = logging.getLogger(__name__)
# An indexer that lost its connection, and so its lock, may still have one write on its way. That is three calls.
_SWEEP_AFTER_SECONDS = 3 * CHANGE_SECONDS + 10
_SWEPT_AGAIN: tuple[Step, ...] = ("rows", "dead_letters", "vectors", "caches")
_OUTBOX_POLLS, _POLL_SECONDS = 100, 0.05


class Eraser:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        installation: Installation,
        indexes: Indexes,
        publish: journal.Publish,
    ) -> None:
        self.settings = settings
        self.database = database
        self.installation = installation
        self.indexes = indexes
        self._publish = publish
        self._steps: dict[Step, Callable[[Connection, Job], Awaitable[None]]] = {
            "rows": self._rows,
            "dead_letters": self._dead_letters,
            "vectors": self._vectors,
            "caches": self._caches,
            "journal": lambda _db, _job: self.send_journal(),
            "notifications": self._notifications,
        }

    async def attempt(self, receipt_id: str, *, wait: bool = True) -> None:
        """Does all that can be done now. If another process is at it, waits for that one first, or else returns."""
        async with self.database.session() as db:
            if (job := await jobs.open_job(db, receipt_id)) is None:
                return
            # The positive keys of this lock stand for tenants.
            while not await try_lock(db, Lock.ERASURE, -job.number):
                if not wait:
                    return
                await asyncio.sleep(_POLL_SECONDS)
            if job := await jobs.open_job(db, receipt_id):
                await self._work(db, job)

    async def attempt_unfinished(self) -> None:
        async with self.database.writer() as db:
            unfinished = await jobs.unfinished_jobs(db)
        for receipt_id in unfinished:
            await self.attempt(receipt_id)

    async def send_journal(self) -> None:
        await journal.send_queued(self.database, self._publish, self.settings.journal_topic, self.installation.name)

    async def _work(self, db: Connection, job: Job) -> None:
        """One store's outage delays no other. A failure of PostgreSQL ends the attempt, so rows always go first."""
        complete = True
        for step in job.pending or _SWEPT_AGAIN:
            try:
                await self._steps[step](db, job)
            except LorelogError as error:
                log.warning("erasure %s waits with its %s: %s", job.receipt_id, step, error)
                complete = False
            else:
                await jobs.end_step(db, job, step, _SWEEP_AFTER_SECONDS)
        if not complete:
            await jobs.postpone(db, job)
        elif not job.pending:
            await jobs.close_job(db, job)

    async def _rows(self, db: Connection, job: Job) -> None:
        if job.kind == "tenant":
            await purge.purge_tenant(db, self.installation.hasher, job)
        elif job.kind == "person":
            await purge.purge_users(db, self.installation.hasher, job, job.targets.uids)
        else:
            await purge.purge_memories(db, job.tenant, job.targets.memories)

    async def _dead_letters(self, db: Connection, job: Job) -> None:
        await purge_letters(db, self.installation.hasher, job)

    async def _vectors(self, db: Connection, job: Job) -> None:
        if job.kind != "tenant" and not job.targets.uids:
            return
        async with _indexers_turn(db, job.tenant):
            for generation in await all_generations(db):
                store = self.indexes.store(generation)
                if generation.state == "retired":
                    await store.drop()
                elif job.kind == "tenant":
                    await store.delete_tenant(job.tenant)
                elif job.kind == "person":
                    await store.delete_users(job.tenant, job.targets.uids)
                else:
                    await store.delete(job.tenant, [Key(*memory) for memory in job.targets.memories])

    async def _caches(self, _: Connection, job: Job) -> None:
        uids = None if job.kind == "tenant" else job.targets.uids
        if uids != [] and not await drop_cached(self.settings, self.installation, job.tenant, uids):
            raise Unavailable("Redis is not available.")

    async def _notifications(self, db: Connection, job: Job) -> None:
        """Waits for the notify role, or stands in for it if none runs."""
        for _ in range(_OUTBOX_POLLS):
            if await jobs.changes_have_left(db, job):
                return None
            if await try_lock(db, Lock.NOTIFY):
                try:
                    return await self._send_changes(db, job)
                finally:
                    await unlock(db, Lock.NOTIFY)
            await asyncio.sleep(_POLL_SECONDS)
        raise Unavailable("Earlier changes have not reached Kafka yet.")

    async def _send_changes(self, db: Connection, job: Job) -> None:
        while not await jobs.changes_have_left(db, job):
            unsent = await outbox.oldest_unsent(db, 10_000)
            await WebhookFeed().enqueue(db, unsent)
            await self._publish(self.settings.changes_topic, unsent.keys, unsent.values)
            await outbox.mark_sent(db, unsent)


@asynccontextmanager
async def _indexers_turn(db: Connection, tenant: int) -> AsyncIterator[None]:
    """Waits in line, so that a busy indexer cannot take every turn. Whoever has a later one finds no rows to embed."""
    await db.execute(f"set local lock_timeout = '100s'; select pg_advisory_lock({Lock.VECTORS}, {tenant:d})")
    try:
        yield
    finally:
        await unlock(db, Lock.VECTORS, tenant)
