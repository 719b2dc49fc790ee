"""Which of a person's memories a search may touch, and which one it should resemble."""

from collections.abc import Collection
from datetime import timedelta
from typing import NamedTuple

import msgspec
import numpy as np

from lorelog_schemas.api.actions import Action, Filters
from lorelog_schemas.api.search import SearchRequest
from lorelog_schemas.entries import microseconds, name_hash
from lorelog_schemas.events import Event, Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.searchable import embedded_text
from lorelog_server.search.corpus import Corpus, Mask, Numbers
from lorelog_sinks.postgres.actions import newest_actions
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.filters import Visibility, listed, moment
from lorelog_sinks.postgres.search import matching

_IN_MEMORY = ("scope", "action_type", "since", "until")
_IN_DATABASE = tuple(name for name in Filters.__struct_fields__ if name not in _IN_MEMORY)
_EVENTS_OF_A_TARGET = 20


class Selection(NamedTuple):
    database: Database
    hasher: Hasher
    tenant: Tenant
    visible: Visibility

    async def allowed(self, corpus: Corpus, request: SearchRequest, without_types: Collection[str]) -> Mask:
        facts, view = corpus.facts, self.visible.view
        allowed = np.ones(len(corpus), bool)
        for column, permitted, asked in (
            (facts.scope, view.scopes, request.scope),
            (facts.action_type, view.action_types, request.action_type),
        ):
            for names in permitted, None if asked is None else listed(asked):
                if names is not None:
                    allowed &= _among(column, names)
        if without_types:
            allowed &= ~_among(facts.action_type, without_types)
        if since := moment(request.since, self.tenant.zone, "since"):
            allowed &= facts.time >= microseconds(since)
        if until := moment(request.until, self.tenant.zone, "until"):
            allowed &= facts.time < microseconds(until)
        if any(getattr(request, name) is not None for name in _IN_DATABASE):
            async with self.database.reader(self.tenant.id) as db:
                allowed &= corpus.mask_of(await matching(db, self.tenant, self.visible, request))
        return allowed

    async def models(self, request: SearchRequest) -> list[Action]:
        """The event, or the newest events of the target, that results should be like."""
        filters = Filters(event_id=request.like_event_id, target_id=request.like_target_id)
        async with self.database.reader(self.tenant.id) as db:
            return await newest_actions(db, self.hasher, self.tenant, self.visible, filters, _EVENTS_OF_A_TARGET)

    async def others(self, corpus: Corpus, request: SearchRequest, models: list[Action]) -> Mask:
        """All but the event or the target itself."""
        if request.like_target_id is None:
            at = models[0].timestamp  # Event ids have no index.
            since, until = at.isoformat(), (at + timedelta(seconds=1)).isoformat()
            filters = Filters(event_id=request.like_event_id, since=since, until=until)
        else:
            filters = Filters(target_id=request.like_target_id)
        async with self.database.reader(self.tenant.id) as db:
            return ~corpus.mask_of(await matching(db, self.tenant, self.visible, filters))


def example_of(models: list[Action]) -> str:
    """What was written about a target says more than the summary of a bare click on it."""
    told = [action for action in models if action.text is not None] or models
    return "\n".join(dict.fromkeys(embedded_text(as_event(action)) for action in reversed(told)))


def as_event(action: Action) -> Event:
    return Event(**msgspec.structs.asdict(action))


def _among(column: Numbers, names: Collection[str]) -> Mask:
    return np.isin(column, np.array([name_hash(name) for name in names], np.int64))
