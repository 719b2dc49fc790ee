"""Whether a role can do its work, and waiting out outages."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TypeVar

from lorelog_schemas.errors import Unavailable
from lorelog_sinks.metrics.pipeline import RETRIES

T = TypeVar("T")
log = logging.getLogger(__name__)
_FIRST_PAUSE = 0.1


class Health:
    def __init__(self, role: str) -> None:
        self.role = role
        self.problem: str | None = "starting"

    def ready(self) -> None:
        self.problem = None

    async def persist(self, step: Callable[[], Awaitable[T]], longest_pause: float = 3) -> T:
        """Repeats the step, ever more slowly, until it meets no outage. Meanwhile the role is not ready."""
        pause, before, failed = _FIRST_PAUSE, self.problem, False
        while True:
            try:
                result = await step()
            except Unavailable as error:
                if self.problem is None:  # The step got going again before this failure, so it is a new outage.
                    pause = _FIRST_PAUSE
                if str(error) != self.problem:
                    log.warning("%s is waiting: %s", self.role, error)
                self.problem, failed = str(error), True
                RETRIES.labels(self.role).inc()
                await asyncio.sleep(pause)
                pause = min(2 * pause, longest_pause)
            else:
                if failed:
                    self.problem = "starting" if before == "starting" else None
                    log.info("%s goes on", self.role)
                return result
