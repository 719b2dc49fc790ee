"""The first two stages of a session's start, and the traces of the second."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime
from uuid import UUID

from lorelog_schemas.api.changes import NOW
from lorelog_schemas.api.recall import Profile, ProfileRequest, Recall, RecallRequest, Trace, TracesRequest
from lorelog_schemas.api.wire import Page
from lorelog_schemas.knowledge.reading import read_facts, read_preferences
from lorelog_schemas.knowledge.wording import as_text
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize
from lorelog_server.background import in_background
from lorelog_server.changes.cursors import locate, seal
from lorelog_server.errors import NotFound
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.recall.composing import compose
from lorelog_server.recall.gathering import Gatherer
from lorelog_server.recall.profiles import Profiles
from lorelog_server.recall.traces import Traces
from lorelog_server.services import Services
from lorelog_sinks.postgres.traces import Steps, user_of_trace
from lorelog_sinks.profile_cache import ProfileCache

_NO_TRACE = "No trace with this `trace_id` is open to this credential. It may have expired."


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        cache = None
        if services.settings.redis_url:
            cache = await stack.enter_async_context(ProfileCache(services.settings, services.installation))
        services.keep(Profiles(services, cache))
        await stack.enter_async_context(in_background(services.keep(Traces(services)).keep_pruning()))
        yield


async def get_profile(services: Services, caller: Caller, request: ProfileRequest) -> Profile:
    """Get who the user is, what they prefer and what they did last: stage 1 of recall."""
    async with authorize(services, caller, "profile", user_id=request.user_id) as grant:
        # The cursor comes first, so that a change in between is delivered rather than missed.
        place, head = await locate(services, grant, NOW)
        profiles, now = services.get(Profiles), datetime.now(UTC)
        stored = await profiles.stored(grant, head)
        preferences = read_preferences(stored.preferences, profiles.rules, now, grant.user_id)
        facts = read_facts(stored.facts, profiles.rules, now, grant.user_id)
        alias = stored.attribute("alias")
        return Profile(
            person=None if grant.person is None else grant.person.handle,
            alias=None if alias is None else as_text(alias),
            attributes={attribute.name: attribute.value for attribute in stored.attributes},
            preferences=preferences.preferences,
            facts=facts.facts,
            habits=stored.habits,
            needs_confirmation=preferences.needs_confirmation + facts.needs_confirmation,
            recent=stored.recent,
            cursor=seal(services, grant, place),
        )


async def recall(services: Services, caller: Caller, request: RecallRequest) -> Recall:
    """Gather what a request refers to, as a block for the prompt: stage 2 of recall."""
    began, now = time.perf_counter(), datetime.now(UTC)
    async with authorize(services, caller, "recall", user_id=request.user_id) as grant:
        profiles = services.get(Profiles)
        gathering = Gatherer(services, grant, request.query, now).gather()
        gathered, stored = await asyncio.gather(gathering, profiles.stored(grant))
        answer, steps = compose(grant, request, stored, gathered, profiles.rules, datetime.now(UTC))
        traced = Steps(
            language=answer.language,
            max_tokens=request.max_tokens,
            tokens=answer.tokens,
            found=answer.found,
            degraded=answer.degraded,
            milliseconds=round((time.perf_counter() - began) * 1000, 1),
            steps=steps,
        )
        answer.trace_id = await services.get(Traces).save(grant, now, request.query, traced)
        return answer


async def list_traces(services: Services, caller: Caller, request: TracesRequest) -> Page[Trace]:
    """List a user's recalls, newest first, with each candidate and what became of it; or get one by `trace_id`."""
    user_id = request.user_id
    if user_id is None and caller.user_id is None and request.trace_id is not None:
        async with services.database.reader(caller.tenant.id) as db:
            if (user_id := await user_of_trace(db, request.trace_id)) is None:
                raise NotFound(_NO_TRACE)
    async with authorize(services, caller, "traces", user_id=user_id) as grant:
        pager = Pager(services, caller, "traces", request.limit)
        before = pager.position(request.cursor, tuple[datetime, UUID])
        found = await services.get(Traces).read(grant, request.trace_id, before, pager.wanted)
        if request.trace_id is not None and not found:
            raise NotFound(_NO_TRACE)
        return pager.page(found, lambda trace: (trace.at, trace.trace_id))


ROUTES = [
    Route("GET", "/v1/profile", get_profile),
    Route("POST", "/v1/recall", recall),
    Route("GET", "/v1/traces", list_traces),
]
