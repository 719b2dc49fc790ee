"""Giving way to ingest."""

import asyncio
import time

from lorelog_schemas.settings import Count, Seconds, Section
from lorelog_sinks.knowledge.work import records_ingested
from lorelog_sinks.postgres.database import Database

_SAMPLE_SECONDS = 0.5
_CALM_SECONDS = 1.5  # A burst has ended when ingest was slow for this long.


class PaceSettings(Section, frozen=True):
    derive_burst_rate: Count = 10_000  # records a second
    derive_patience: Seconds = 30
    habit_interval: Seconds = 600


class Pace:
    """A burst of ingest goes first, for a while. That hides nothing, because reads fold in what is queued."""

    def __init__(self, database: Database, options: PaceSettings) -> None:
        self._database = database
        self._options = options
        self._sample: tuple[float, int] | None = None
        self._began = self._seen = -_CALM_SECONDS

    async def give_way(self, patience: float = 1) -> None:
        """Returns when there is no burst, or it has lasted `patience` times as long as the setting allows."""
        while True:
            now = await self._measure()
            if now - self._seen > _CALM_SECONDS or now - self._began > patience * self._options.derive_patience:
                return
            await asyncio.sleep(_SAMPLE_SECONDS)

    async def _measure(self) -> float:
        if self._sample is None or time.monotonic() - self._sample[0] >= _SAMPLE_SECONDS:
            async with self._database.writer() as db:
                records, now = await records_ingested(db), time.monotonic()
            then, before = self._sample or (now, records)
            if self._sample is None or now - then >= _SAMPLE_SECONDS:  # Another task may have measured meanwhile.
                self._sample = now, records
                if records - before > self._options.derive_burst_rate * (now - then):
                    self._began = self._began if then - self._seen <= _CALM_SECONDS else now
                    self._seen = now
        return time.monotonic()
