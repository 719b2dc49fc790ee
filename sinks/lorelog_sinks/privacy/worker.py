"""The background work of this package. Any number of processes may run it, and each waits out outages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from lorelog_schemas.errors import LorelogError
from lorelog_sinks.postgres.database import listen
from lorelog_sinks.privacy import jobs, journal
from lorelog_sinks.privacy.eraser import Eraser
from lorelog_sinks.privacy.letters import screen_letters
from lorelog_sinks.privacy.links import welcome_all
from lorelog_sinks.privacy.recovery import catch_up, forget_in_new_tenants
from lorelog_sinks.privacy.restore import Guard
from lorelog_sinks.privacy.retention import expire_due
from lorelog_sinks.privacy.stale_vectors import replace_stale_vectors

log = logging.getLogger(__name__)
_JOBS_AT_ONCE = 4  # Each has a connection of its own.


class PrivacyWorker:
    def __init__(self, eraser: Eraser, guard: Guard) -> None:
        self._eraser = eraser
        self._database = eraser.database
        self._hasher = eraser.installation.hasher
        self._guard = guard
        self._seats = asyncio.Semaphore(_JOBS_AT_ONCE)
        self._attempts: dict[str, asyncio.Task[None]] = {}
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        database, hasher = self._database, self._hasher
        chores: dict[str, tuple[Callable[[], Awaitable[object]], float]] = {
            "erasure": (self._take_up_jobs, 1),
            "the journal": (self._follow_journal, 1),
            "the journal's mark": (self._mark, 60),
            "recovery": (self._recover, 1),
            "replacing the vectors": (partial(replace_stale_vectors, database, self._eraser.indexes), 2),
            "screening dead letters": (partial(screen_letters, database, hasher), 1),
            "retention": (partial(expire_due, database, hasher), 5),
        }
        async with self._tasks:
            for name, (chore, pause) in chores.items():
                self._tasks.create_task(_repeat(name, chore, pause))

    async def finish(self, receipt_id: str, patience: float) -> None:
        """Works on the job now. If that takes longer than `patience`, it goes on in the background."""
        await asyncio.wait([self._start(receipt_id, wait=True)], timeout=patience)

    def _start(self, receipt_id: str, *, wait: bool) -> asyncio.Task[None]:
        if receipt_id not in self._attempts:
            self._attempts[receipt_id] = self._tasks.create_task(self._attempt(receipt_id, wait))
        return self._attempts[receipt_id]

    async def _attempt(self, receipt_id: str, wait: bool) -> None:
        try:
            async with self._seats:
                await self._eraser.attempt(receipt_id, wait=wait)
        except LorelogError as error:
            log.warning("erasure %s is waiting: %s", receipt_id, error)
        finally:
            del self._attempts[receipt_id]

    async def _take_up_jobs(self) -> None:
        """Half of the seats stay free for callers who are waiting."""
        async with self._database.writer() as db:
            due = await jobs.due_jobs(db)
        for receipt_id in due:
            while len(self._attempts) >= _JOBS_AT_ONCE // 2:
                await asyncio.wait(self._attempts.values(), return_when=asyncio.FIRST_COMPLETED)
            self._start(receipt_id, wait=False)

    async def _follow_journal(self) -> None:
        async with self._database.session() as db:
            woken = asyncio.Event()
            await listen(db, journal.CHANNEL, lambda _: woken.set())
            while True:
                woken.clear()
                await self._guard.watch(db)  # A restore in place leaves connections open.
                await self._eraser.send_journal()
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), 1)

    async def _mark(self) -> None:
        async with self._database.transaction() as db:
            marked = await journal.mark_if_due(db)
        if marked:
            await catch_up(self._eraser.settings)  # Moves the position on, and notices a topic that was created anew.

    async def _recover(self) -> None:
        await welcome_all(self._database, self._hasher)
        await forget_in_new_tenants(self._database, self._hasher)


async def _repeat(name: str, chore: Callable[[], Awaitable[object]], pause: float) -> None:
    problem = None
    while True:
        try:
            await chore()
            problem = None
        except LorelogError as error:
            if str(error) != problem:
                log.warning("%s is waiting: %s", name, error)
            problem = str(error)
        await asyncio.sleep(pause)
