"""Writing events, and looking up what became of one."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.api.events import MAX_BATCH, MAX_VALUES, Fate, FateRequest, WriteRequest, Written, count_values
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event
from lorelog_schemas.jsontext import parse_json
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import Grant, authorize
from lorelog_server.access.reserved import barred_prefixes
from lorelog_server.background import in_background
from lorelog_server.commits import Commits
from lorelog_server.errors import NotFound, TooLarge
from lorelog_server.http.route import Route
from lorelog_server.services import Services
from lorelog_server.writing import write_events
from lorelog_sinks.postgres.actions import newest_actions
from lorelog_sinks.postgres.fates import letters_about
from lorelog_sinks.postgres.ledger import find_entries
from lorelog_sinks.privacy.forgetting import find_forgotten

MAX_BODY = 16 * 1024 * 1024


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with in_background(services.keep(Commits(services)).follow()):
        yield


async def post_events(services: Services, caller: Caller, request: WriteRequest, body: bytes) -> Written:
    """Write an event, or an array of them.

    Check each item's `status`: one rejected event does not fail the call. With `wait`, the answer comes after the
    commit, so that a following read sees the events.
    """
    events = await _parse(body)
    if not isinstance(events, dict | list):
        raise Rejected("the body must be an event, or an array of events")
    batch = events if isinstance(events, list) else [events]
    return Written(await write_events(services, caller, batch, wait=request.wait))


async def _parse(body: bytes) -> object:
    if len(body) <= MAX_VALUES:
        return parse_json(body)
    # Millions of tiny values would take seconds, and twenty times the body's size in memory.
    if count_values(body) > MAX_VALUES:
        raise TooLarge(f"A body may have at most {MAX_VALUES:,} commas and opening brackets. Send smaller batches.")
    return await asyncio.to_thread(parse_json, body)


async def event_fate(services: Services, caller: Caller, request: FateRequest) -> Fate:
    """Look up what became of an event. The answer holds none of its content."""
    async with authorize(services, caller, "outcome", user_id=request.user_id) as grant:
        if fate := await _fate(services, grant, request.event_id):
            return fate
    raise NotFound("No event with this `event_id` is known to this credential. It may still be on its way from Kafka.")


async def _fate(services: Services, grant: Grant, event_id: str) -> Fate | None:
    tenant, hasher, others = grant.tenant, services.installation.hasher, grant.visible.others
    key = hasher.event(tenant.name, event_id)
    # A dead letter may have no readable type, so only those who reach every type learn of other people's.
    user_ids = grant.person.uids if grant.person else [grant.user_id] if grant.user_id else []
    owners = None if others and others.action_types is None else [hasher.owner(tenant.name, u) for u in user_ids]
    async with services.database.reader(tenant.id) as db:
        letters = await letters_about(db, key, owners)
        if await newest_actions(db, hasher, tenant, grant.visible, Filters(event_id=event_id), 1):
            return Fate(event_id, "stored", conflicts=letters.conflicts)
        forgotten = await find_forgotten(db, tenant, grant.person, [event_id]) if grant.person else []
    async with services.database.writer() as db:
        entry = (await find_entries(db, tenant.id, [key])).get(key)
    if entry is not None and entry.erased:
        own = any(grant.view.allows(memory.scope, memory.action_type) for memory in forgotten)
        if own or (others is not None and not event_id.startswith(await barred_prefixes(services, grant))):
            return Fate(event_id, "erased", conflicts=letters.conflicts)
    return None if letters.reason is None else Fate(event_id, "rejected", letters.reason)


def _body_schema() -> dict[str, object]:
    event = msgspec.json.schema_components([Event])[1]["Event"] | {
        "description": "`tenant_id`, and with a user's token `user_id`, come from the credential if left out.",
        "required": ["event_id", "action_type", "timestamp"],
        "additionalProperties": True,  # They are kept in `metadata`.
    }
    return {"anyOf": [event, {"type": "array", "items": event, "maxItems": MAX_BATCH}]}


ROUTES = [
    Route("POST", "/v1/events", post_events, max_body=MAX_BODY, accepts={"application/json": _body_schema()}),
    Route("GET", "/v1/events", event_fate),
]
