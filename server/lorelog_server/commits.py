"""Waiting for ingest to commit what was just written."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from lorelog_schemas.errors import Unavailable
from lorelog_schemas.events import Tenant
from lorelog_schemas.records import Position
from lorelog_server.services import Services
from lorelog_server.settings import ApiSettings
from lorelog_sinks.postgres.checkpoints import CHANNEL
from lorelog_sinks.postgres.database import listen
from lorelog_sinks.postgres.outcomes import Outcome, find_outcomes

_POLL_SECONDS = 0.5
_PROBE_SECONDS = 2


class Commits:
    """What is heard only says when to look. The answer always comes from the tables."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._topic = services.settings.events_topic
        self._timeout = services.settings.section(ApiSettings).api_wait_timeout
        self._reached: dict[int, int] = {}
        self._waiting: dict[asyncio.Event, dict[int, int]] = {}

    async def follow(self) -> None:
        while True:
            with suppress(Unavailable):
                async with self._services.database.session() as db:
                    await listen(db, CHANNEL, self._heard)
                    while True:
                        await asyncio.sleep(_PROBE_SECONDS)
                        await db.execute("select", timeout=_PROBE_SECONDS)
            await asyncio.sleep(_POLL_SECONDS)

    async def outcomes(self, tenant: Tenant, event_ids: Sequence[str], positions: Sequence[Position]) -> list[Outcome]:
        """Whatever has no outcome in time stays `accepted`, in an outage too: Kafka has it."""
        services, outcomes = self._services, [Outcome("accepted")] * len(positions)
        deadline = asyncio.get_running_loop().time() + self._timeout
        last = dict(sorted(positions))
        while True:
            await self._pass(last)
            with suppress(Unavailable):
                async with services.database.writer() as db:
                    outcomes = await find_outcomes(
                        db, services.installation.hasher, tenant, self._topic, event_ids, positions
                    )
            done = all(outcome.status != "accepted" for outcome in outcomes)
            if done or services.stopping.is_set() or asyncio.get_running_loop().time() >= deadline:
                return outcomes
            if self._passed(last):  # and yet not stored, as after a rewind
                await asyncio.sleep(_POLL_SECONDS / 10)

    async def _pass(self, last: dict[int, int]) -> None:
        if self._passed(last):
            return
        self._waiting[woken := asyncio.Event()] = last
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await woken.wait()
        finally:
            del self._waiting[woken]

    def _passed(self, last: dict[int, int]) -> bool:
        return all(self._reached.get(partition, 0) > offset for partition, offset in last.items())

    def _heard(self, payload: str) -> None:
        topic, partition, following = payload.rsplit(":", 2)
        if topic == self._topic:
            self._reached[int(partition)] = int(following)
            for woken, last in self._waiting.items():
                if self._passed(last):
                    woken.set()
