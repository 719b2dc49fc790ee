"""A lock that is shared out by the amount of work, and not by the number of turns."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from itertools import count


class FairLock:
    """Parties that keep asking get equal amounts of work done. One that was idle has saved nothing up.

    This is self-clocked fair queueing: each job is stamped with the work done by its end, and the least stamp is next.
    """

    def __init__(self) -> None:
        self._clock = 0
        self._stamps: dict[Hashable, int] = {}  # of each party's last job
        self._jobs: dict[tuple[int, int], asyncio.Event] = {}  # set for the one that holds the lock
        self._arrivals = count()

    @asynccontextmanager
    async def hold(self, party: Hashable, work: int) -> AsyncIterator[None]:
        self._stamps[party] = max(self._clock, self._stamps.get(party, 0)) + work
        job = self._stamps[party], next(self._arrivals)
        self._jobs[job] = asyncio.Event()
        try:
            self._pass_on()
            await self._jobs[job].wait()
            yield
        finally:
            del self._jobs[job]
            self._pass_on()

    def _pass_on(self) -> None:
        if self._jobs and not any(holds.is_set() for holds in self._jobs.values()):
            self._clock, _ = job = min(self._jobs)
            self._jobs[job].set()
