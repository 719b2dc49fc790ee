"""Keeping the traces of recall, and showing them as far as their memories may still be seen."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import UUID, uuid4

import msgspec

from lorelog_schemas.api.actions import Action, Filters
from lorelog_schemas.api.recall import Trace, TraceCandidate
from lorelog_schemas.errors import Unavailable
from lorelog_schemas.settings import Section
from lorelog_server.access.grants import Grant
from lorelog_server.services import Services
from lorelog_sinks.postgres.actions import newest_actions
from lorelog_sinks.postgres.traces import Step, Steps, StoredTrace, newest_traces, prune_traces, save_trace

_PRUNE_SECONDS = 600


class TraceSettings(Section, frozen=True):
    trace_days: Annotated[float, msgspec.Meta(ge=0, le=36_500)] = 7  # 0: keep none


class Traces:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._retention = timedelta(days=services.settings.section(TraceSettings).trace_days)

    async def save(self, grant: Grant, at: datetime, query: str, steps: Steps) -> UUID | None:
        """Nothing is kept about an unknown user, because no erasure could find it."""
        if grant.person is None or grant.user_id is None or not self._retention:
            return None
        trace = StoredTrace(uuid4(), at, query, steps)
        async with self._services.database.writer() as db:
            return trace.id if await save_trace(db, grant.person, grant.user_id, grant.view, trace) else None

    async def read(
        self, grant: Grant, only: UUID | None, before: tuple[datetime, UUID] | None, limit: int
    ) -> list[Trace]:
        tenant, hasher = grant.tenant, self._services.installation.hasher
        async with self._services.database.reader(tenant.id, snapshot=True) as db:
            stored = await newest_traces(db, grant.visible, self._oldest(), only, before, limit)
            ids = list({source for trace in stored for step in trace.steps.steps for source in step.sources})
            cited = await newest_actions(db, hasher, tenant, grant.visible, Filters(event_id=ids), len(ids))
        events = {action.event_id: action for action in cited}
        return [_shown(trace, events) for trace in stored]

    async def keep_pruning(self) -> None:
        while True:
            with suppress(Unavailable):
                async with self._services.database.writer() as db:
                    await prune_traces(db, self._oldest())
            await asyncio.sleep(_PRUNE_SECONDS)

    def _oldest(self) -> datetime:
        return datetime.now(UTC) - self._retention


def _shown(trace: StoredTrace, events: dict[str, Action]) -> Trace:
    summary = msgspec.structs.asdict(trace.steps)
    steps: list[Step] = summary.pop("steps")
    candidates = [_candidate(step, events) for step in steps if events.keys() >= set(step.sources)]
    withheld = len(steps) - len(candidates)
    return Trace(trace_id=trace.id, at=trace.at, query=trace.query, candidates=candidates, withheld=withheld, **summary)


def _candidate(step: Step, events: dict[str, Action]) -> TraceCandidate:
    event = events[step.sources[-1]]
    in_prompt = step.reason in ("kept", "shortened")
    return TraceCandidate(event_id=event.event_id, in_prompt=in_prompt, event=event, **msgspec.structs.asdict(step))
