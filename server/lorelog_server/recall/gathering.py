"""Stage 2: the memories that a request refers to."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.recall import Reason, TraceScores
from lorelog_schemas.api.search import SearchRequest
from lorelog_schemas.events import KNOWLEDGE_TYPES, PERSONAL_TYPES
from lorelog_schemas.knowledge.reading import FactReading
from lorelog_schemas.periods import named_periods
from lorelog_schemas.recall.targets import is_named, possible_targets
from lorelog_server.access.grants import Grant
from lorelog_server.recall.profiles import Profiles
from lorelog_server.search.engine import Searcher
from lorelog_server.services import Services
from lorelog_sinks.knowledge.reader import Knowledge
from lorelog_sinks.postgres.profiles import activity
from lorelog_sinks.postgres.timelines import timelines

TIMELINE = 20
TARGETS = 10
PERIODS = 3
IN_PERIOD = 10
CASES = 5
RELEVANT = 10

Kind = Literal["timeline", "period", "similar", "relevant", "recent"]


@dataclass
class Memory:
    kind: Kind
    action: Action
    rank: int  # among its kind; a timeline and a period count by themselves
    scores: TraceScores = field(default_factory=TraceScores)
    dropped: Reason | None = None
    later: Action | None = None  # gave its target another status


@dataclass
class Gathered:
    memories: list[Memory] = field(default_factory=list)
    facts: FactReading = field(default_factory=lambda: FactReading([], []))
    degraded: bool = False


class Gatherer:
    """Good for one request. It reads only the named person's memory, whatever else the credential could see."""

    def __init__(self, services: Services, grant: Grant, query: str, now: datetime) -> None:
        self._services, self._grant, self._query, self._now = services, grant, query, now
        self._result = Gathered()

    async def gather(self) -> Gathered:
        if self._grant.person is not None and self._query.strip():
            notes = SearchRequest(query=self._query, action_type=["note", "message"], limit=RELEVANT)
            with self._services.get(Searcher).anticipating(self._query):
                cases, relevant, in_periods = await asyncio.gather(
                    self._cases(), self._search("relevant", notes), self._periods_and_facts()
                )
            self._result.memories = [*cases, *relevant, *in_periods]
            await self._add_later_statuses()
        return self._result

    async def _add_later_statuses(self) -> None:
        """One step of a case, shown alone, must not make an approved order look pending."""
        steps = [m for m in self._result.memories if m.kind != "timeline" and m.dropped is None and m.action.status]
        if not (targets := list({step.action.target_id for step in steps if step.action.target_id})):
            return
        tenant = self._grant.tenant
        async with self._services.database.reader(tenant.id) as db:
            found = await timelines(db, tenant, self._grant.visible, targets, 1, with_status=True)
        latest = {action.target_id: action for action in found}
        for step in steps:
            if (action := latest.get(step.action.target_id)) and action.status != step.action.status:
                step.later = action

    async def _cases(self) -> list[Memory]:
        """The timelines of the targets that are named, and cases like the first; or else cases like the request."""
        if not (timeline := await self._timelines(possible_targets(self._query))):
            similar = await self._similar(SearchRequest(query=self._query, limit=3 * CASES), set())
            # An id in Chinese, or with spaces, has no visible ends. It shows only as the target of a hit.
            found = dict.fromkeys(memory.action.target_id for memory in similar)
            if not (timeline := await self._timelines([one for one in found if one and is_named(one, self._query)])):
                return similar
        like = SearchRequest(like_target_id=timeline[0].action.target_id, limit=3 * CASES)
        return timeline + await self._similar(like, {memory.action.target_id for memory in timeline})

    async def _timelines(self, target_ids: list[str]) -> list[Memory]:
        if not target_ids:
            return []
        tenant = self._grant.tenant
        async with self._services.database.reader(tenant.id) as db:
            actions = await timelines(db, tenant, self._grant.visible, target_ids, TIMELINE)
        by_target: dict[str | None, list[Action]] = {}
        for action in actions:
            if action.action_type not in KNOWLEDGE_TYPES:  # A later statement may have superseded it.
                by_target.setdefault(action.target_id, []).append(action)
        chosen = list(by_target.values())[:TARGETS]
        return [Memory("timeline", action, rank) for events in chosen for rank, action in enumerate(events)]

    async def _similar(self, request: SearchRequest, named: set[str | None]) -> list[Memory]:
        """One event stands for each case."""
        memories = await self._search("similar", request, without=PERSONAL_TYPES)
        cases: list[str | None] = []
        for memory in (memory for memory in memories if memory.dropped is None):
            target = memory.action.target_id
            if target is not None and (target in named or target in cases):
                memory.dropped = "same_case"
            elif len(cases) == CASES:
                memory.dropped = "past_limit"
            else:
                memory.rank = len(cases)
                cases.append(target)
        return memories

    async def _search(self, kind: Kind, request: SearchRequest, without: frozenset[str] = frozenset()) -> list[Memory]:
        searcher, grant = self._services.get(Searcher), self._grant
        outcome = await searcher.search(grant.tenant, grant.visible, request, without_types=without, explain=True)
        self._result.degraded |= outcome.degraded
        return [
            Memory(
                kind,
                hit.action,
                rank,
                TraceScores(score=hit.score, certainty=hit.certainty, keyword=hit.keyword),
                None if hit.verdict == "kept" else hit.verdict,
            )
            for rank, hit in enumerate([*outcome.kept, *outcome.dropped])
        ]

    async def _periods_and_facts(self) -> list[Memory]:
        grant, memories = self._grant, []
        async with self._services.database.reader(grant.tenant.id, snapshot=True) as db:
            known = Knowledge(db, grant.tenant, grant.person, grant.view, self._services.get(Profiles).rules)
            self._result.facts = await known.facts_about(self._query, grant.user_id)
            for since, until, _ in named_periods(self._query, self._now.astimezone(grant.tenant.zone))[:PERIODS]:
                actions = await activity(db, grant.tenant, grant.visible, IN_PERIOD, (since, until))
                memories += [Memory("period", action, rank) for rank, action in enumerate(actions)]
        return memories
