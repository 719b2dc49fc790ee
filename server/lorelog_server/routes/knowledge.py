"""What has been derived about a person."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from datetime import datetime
from typing import NamedTuple, TypeVar

from lorelog_schemas.api.knowledge import Fact, FactsRequest, Habit, HabitsRequest, Preference, PreferencesRequest
from lorelog_schemas.api.wire import Page
from lorelog_schemas.errors import Rejected
from lorelog_schemas.knowledge.graph import around, fact_keywords
from lorelog_schemas.knowledge.names import entity_key, keywords, predicate_key
from lorelog_schemas.knowledge.settings import KnowledgeSettings
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize
from lorelog_server.access.opa import Action
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.knowledge.reader import Knowledge
from lorelog_sinks.postgres.filters import View, moment

V = TypeVar("V", Preference, Fact)


class Place(NamedTuple):
    """Of a version in a list."""

    rank: int
    name: str
    valid_from: datetime
    scope: str
    source: str
    rest: str = ""


async def list_preferences(services: Services, caller: Caller, request: PreferencesRequest) -> Page[Preference]:
    """List the versions that are valid now or at `as_of`, at any confidence; or with `history`, all of them."""
    as_of = _as_of(request, caller)
    async with _knowledge(services, caller, "preferences", request) as known:
        found = await (known.preference_history(as_of) if as_of or request.history else known.preferences())
    chosen = (version for version in found if request.category in (None, version.category))
    ranked = ((Place(0, v.category, v.valid_from, v.scope, v.sources[0]), v) for v in chosen)
    return _page(Pager(services, caller, "preferences", request.limit), request.cursor, ranked)


async def list_facts(services: Services, caller: Caller, request: FactsRequest) -> Page[Fact]:
    """List facts: all, those that match `query` best, or those within `depth` steps of `entity`."""
    as_of, asked = _as_of(request, caller), keywords(request.query or "")
    async with _knowledge(services, caller, "facts", request) as known:
        if as_of or request.history:
            found = await known.fact_history(as_of)
            found = found if request.entity is None else around(found, request.entity, request.depth)
        elif start := request.entity or request.subject:
            found = await known.neighbours(start, request.depth)
        else:
            found = await (
                known.facts(kind=request.kind) if request.query is None else known.search_facts(request.query)
            )
    scored = ((len(asked & fact_keywords(f)) if asked else 0, f) for f in found if _matches(f, request))
    ranked = (
        (Place(-score, f.subject, f.valid_from, f.scope, f.sources[0], f"{f.predicate} {f.object!s:.200}"), f)
        for score, f in scored
        if score or request.query is None
    )
    return _page(Pager(services, caller, "facts", request.limit), request.cursor, ranked)


async def list_habits(services: Services, caller: Caller, request: HabitsRequest) -> Page[Habit]:
    """List what the person usually does, and when."""
    async with _knowledge(services, caller, "habits", request) as known:
        return Page([habit for habit in await known.habits() if request.action_type in (None, habit.action_type)])


@asynccontextmanager
async def _knowledge(
    services: Services, caller: Caller, action: Action, request: PreferencesRequest | FactsRequest | HabitsRequest
) -> AsyncIterator[Knowledge]:
    async with authorize(services, caller, action, user_id=request.user_id) as grant:
        view = grant.view
        if request.scope is not None:
            view = View(frozenset([request.scope] if view.allows(request.scope) else []), view.action_types)
        async with services.database.reader(grant.tenant.id, snapshot=True) as db:
            yield Knowledge(db, grant.tenant, grant.person, view, services.get(KnowledgeSettings))


def _as_of(request: PreferencesRequest | FactsRequest, caller: Caller) -> datetime | None:
    if request.history and request.as_of is not None:
        raise Rejected("`as_of` and `history` exclude each other")
    return moment(request.as_of, caller.tenant.zone, "as_of")


def _matches(fact: Fact, request: FactsRequest) -> bool:
    return (
        request.kind in (None, fact.kind)
        and (request.subject is None or entity_key(request.subject) == entity_key(fact.subject))
        and (request.predicate is None or predicate_key(request.predicate) == predicate_key(fact.predicate))
    )


def _page(pager: Pager, cursor: str | None, ranked: Iterable[tuple[Place, V]]) -> Page[V]:
    after = pager.position(cursor, Place)
    rest = sorted((pair for pair in ranked if after is None or pair[0] > after), key=lambda pair: pair[0])
    page = pager.page(rest[: pager.wanted], lambda pair: pair[0])
    return Page([version for _, version in page.items], page.next_cursor)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    services.keep(services.settings.section(KnowledgeSettings))
    yield


ROUTES = [
    Route("GET", "/v1/preferences", list_preferences),
    Route("GET", "/v1/facts", list_facts),
    Route("GET", "/v1/habits", list_habits),
]
