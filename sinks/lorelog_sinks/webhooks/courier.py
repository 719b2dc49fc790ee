"""Works off one webhook's queue. Each webhook has its own, so a dead endpoint delays no other."""

import asyncio
import logging
import random
import time
from collections.abc import Iterator
from contextlib import aclosing
from datetime import UTC, datetime
from uuid import UUID

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.metrics.devices import WEBHOOK_ATTEMPTS, WEBHOOKS_ABANDONED
from lorelog_sinks.postgres import deliveries
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.deliveries import Job
from lorelog_sinks.postgres.webhooks import Endpoint, pause_webhook
from lorelog_sinks.webhooks import formats
from lorelog_sinks.webhooks.formats import Verdict
from lorelog_sinks.webhooks.guard import Guard
from lorelog_sinks.webhooks.poster import Poster
from lorelog_sinks.webhooks.settings import WebhookSettings

log = logging.getLogger(__name__)
_BATCH = 200
_LANES = 8  # users served at once
_TOLERATED = 3  # failures in a row, before the endpoint rather than the message is taken to be at fault
_LONGEST_RETRY = 3600
_LONGEST_PAUSE = 60
_SLACK = 0.005  # Timers wake late. Without this, high rates could not be reached.


def backoff(first: float, failures: int, longest: float) -> float:
    return min(first * 3.0 ** min(failures - 1, 30), longest)


class Courier:
    def __init__(self, database: Database, options: WebhookSettings, guard: Guard, endpoint: Endpoint) -> None:
        self._database = database
        self._options = options
        self._endpoint = endpoint
        self._poster = Poster(options, guard)
        self._paused_until = endpoint.paused_until.timestamp() if endpoint.paused_until else 0.0
        self._next_turn = 0.0
        self._turns = asyncio.Lock()
        self._failures = 0
        self.woken = asyncio.Event()

    async def run(self) -> None:
        async with aclosing(self._poster):
            while True:
                await self.woken.wait()
                self.woken.clear()
                try:
                    while await self._deliver_batch():
                        pass
                except* Unavailable as errors:  # What is pending stays so, and wakes us again.
                    log.warning("webhook %s is waiting: %s", self._endpoint.id, errors.exceptions[0])

    async def _deliver_batch(self) -> bool:
        await asyncio.sleep(self._paused_until - time.time())
        async with self._database.writer() as db:
            due = await deliveries.due_by_user(db, self._endpoint.id, _BATCH)
        lanes = iter(due)
        async with asyncio.TaskGroup() as tasks:
            for _ in range(min(len(due), 1 if self._failures >= _TOLERATED else _LANES)):
                tasks.create_task(self._deliver_lanes(lanes))
        return bool(due)

    async def _deliver_lanes(self, lanes: Iterator[list[UUID]]) -> None:
        for lane in lanes:
            for delivery in lane:
                if not await self._take_turn():
                    return
                if not await self._attempt(delivery):
                    break

    async def _take_turn(self) -> bool:
        """Spaces requests evenly. False if the endpoint has been paused."""
        async with self._turns:
            if self._paused_until <= time.time() and (wait := self._next_turn - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            if self._paused_until > time.time():
                return False
            self._next_turn = max(self._next_turn, time.monotonic() - _SLACK) + 60 / self._endpoint.per_minute
            return True

    async def _attempt(self, delivery: UUID) -> bool:
        """Whether the user's next delivery may follow. The change is read only now, in case it was erased."""
        async with self._database.writer() as db:
            job = await deliveries.load_job(db, delivery)
        if job is None:
            return True
        verdict = await self._send(job)
        WEBHOOK_ATTEMPTS.labels(verdict.outcome).inc()
        await self._pause_after(verdict)
        return await self._record(job, verdict)

    async def _send(self, job: Job) -> Verdict:
        endpoint, feishu = self._endpoint, self._endpoint.format == "feishu"
        if feishu:
            message = formats.feishu_message(job.change, job.zone, endpoint.secret, time.time())
        else:
            message = formats.standard_message(job.change, str(job.id), endpoint.secret or "", time.time())
        try:
            return formats.judge(await self._poster.post(endpoint.url, message), time.time(), feishu=feishu)
        except Unavailable as error:
            return Verdict("failed", str(error))

    async def _pause_after(self, verdict: Verdict) -> None:
        if verdict.outcome == "delivered":
            self._failures = 0
        elif self._paused_until <= time.time():  # Requests that were under way together are one failure.
            self._failures += 1
        pause = verdict.wait
        strikes = self._failures if verdict.outcome == "limited" else self._failures - _TOLERATED + 1
        if not pause and strikes > 0:
            pause = backoff(self._options.webhook_first_retry, strikes, _LONGEST_PAUSE)
        if pause and time.time() + pause > self._paused_until:
            self._paused_until = time.time() + pause
            async with self._database.writer() as db:
                await pause_webhook(db, self._endpoint.id, datetime.fromtimestamp(self._paused_until, UTC))

    async def _record(self, job: Job, verdict: Verdict) -> bool:
        failures = job.failures + (verdict.outcome == "failed")  # A rate limit is no fault of the message.
        async with self._database.writer() as db:
            if verdict.outcome == "delivered":
                await deliveries.record_attempt(db, job.id, "delivered", verdict.result, failures)
            elif failures >= self._options.webhook_attempts:
                await deliveries.record_attempt(db, job.id, "failed", verdict.result, failures)
                WEBHOOKS_ABANDONED.inc()
            else:
                wait = backoff(self._options.webhook_first_retry, failures, _LONGEST_RETRY) * random.uniform(0.8, 1)
                retry_in = wait if verdict.outcome == "failed" else None
                await deliveries.record_attempt(db, job.id, "pending", verdict.result, failures, retry_in)
                return False
        return True
