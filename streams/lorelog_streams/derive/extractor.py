"""Putting queued messages to the model."""

import asyncio
import logging
import time

from lorelog_schemas.errors import Rejected
from lorelog_schemas.knowledge.extraction import Findings, own_words
from lorelog_schemas.knowledge.settings import ExtractionSettings
from lorelog_sinks.knowledge import extractions
from lorelog_sinks.knowledge.endpoint import Busy, Endpoint
from lorelog_sinks.knowledge.extractions import Message
from lorelog_sinks.metrics import knowledge as metrics
from lorelog_sinks.postgres.database import Database

log = logging.getLogger(__name__)
_POLL_SECONDS = 1


class Extractor:
    """Tenants take turns. `step` may run several times at once. No connection is held while the model works."""

    def __init__(self, database: Database, endpoint: Endpoint, options: ExtractionSettings) -> None:
        self._database, self._endpoint, self._options = database, endpoint, options
        self._quiet_until = 0.0
        self._served = 0  # the tenant of the last lease

    async def step(self) -> None:
        await asyncio.sleep(max(self._quiet_until - time.monotonic(), 0))
        async with self._database.writer() as db:
            messages = await extractions.lease(db, self._options, self._served)
        if not messages:
            await asyncio.sleep(_POLL_SECONDS)
            return
        self._served = messages[0].tenant
        if texts := await self._worth_asking(messages):
            await self._ask(texts)

    async def _worth_asking(self, messages: list[Message]) -> dict[Message, str]:
        """Deals with those that need no model, and gives back those for which the request has no room."""
        texts: dict[Message, str] = {}
        most = self._options.extraction_max_characters
        async with self._database.writer() as db:
            for message in messages:
                if (text := own_words(message.text or "")) is None:
                    await extractions.record(db, message, None, [])
                elif len(text) > most:
                    await extractions.fail(db, message, "it is longer than LORELOG_EXTRACTION_MAX_CHARACTERS", 1, 0)
                elif len(text) + sum(map(len, texts.values())) > most:
                    await extractions.release(db, message)
                else:
                    texts[message] = text
        return texts

    async def _ask(self, texts: dict[Message, str]) -> None:
        async with self._database.writer() as db:
            own = await extractions.known_categories(db, next(iter(texts)))
        categories = list(dict.fromkeys([*own, *self._options.extraction_categories]))
        try:
            results = await self._endpoint.extract(list(texts.values()), categories)
        except (Busy, Rejected) as error:
            log.warning("extraction failed for %d messages: %s", len(texts), error)
            metrics.REQUESTS.labels("busy" if isinstance(error, Busy) else "broken").inc()
            asked = error.seconds if isinstance(error, Busy) else 0
            if isinstance(error, Busy):  # Or an outage would use up the attempts of the whole queue.
                self._quiet_until = time.monotonic() + max(asked, self._options.extraction_retry_pause)
            for message in texts:
                await self._fail(message, str(error), asked)
        else:
            metrics.REQUESTS.labels("ok").inc()
            for message, findings in zip(texts, results, strict=True):
                await self._keep(message, findings)

    async def _keep(self, message: Message, findings: Findings) -> None:
        metrics.FINDINGS.labels("kept").inc(len(findings.kept))
        metrics.FINDINGS.labels("unfounded").inc(len(findings.unfounded))
        if findings.unfounded and not findings.kept:
            await self._fail(message, "the reply does not quote the message")
            return
        async with self._database.writer() as db:
            await extractions.record(db, message, self._options.extraction_model, findings.kept)

    async def _fail(self, message: Message, problem: str, least_pause: float = 0) -> None:
        attempts, pause = self._options.extraction_attempts, self._options.extraction_retry_pause
        async with self._database.writer() as db:
            await extractions.fail(db, message, problem, attempts, pause, least_pause)
