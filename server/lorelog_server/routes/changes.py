"""A person's changes, by polling or as server-sent events."""

import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from lorelog_schemas.api.changes import ChangePage, ChangesRequest, StreamRequest, Ticket, TicketRequest
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import Grant, admit, decide, refuse
from lorelog_server.background import in_background
from lorelog_server.changes import watch
from lorelog_server.changes.cursors import Place, handle_of, locate, seal
from lorelog_server.changes.hub import Hub
from lorelog_server.changes.sending import frames
from lorelog_server.changes.stream import Stream
from lorelog_server.changes.tickets import issue_ticket, open_ticket, ticket_holder
from lorelog_server.http.route import Route, Streamed
from lorelog_server.services import Services
from lorelog_sinks.postgres.changelog import Head, Reading, read_changes


async def list_changes(services: Services, caller: Caller, request: ChangesRequest) -> ChangePage:
    """List a person's changes, oldest first.

    There is always a `next_cursor`. A 410 means that the memory was erased or restored: drop what is cached, and
    start afresh.
    """
    grant, place, head = await _begin(services, caller, request.user_id, request.cursor)
    async with services.database.reader(grant.tenant.id) as db:
        [found] = await read_changes(db, [Reading(grant.tenant, grant.view, place.seqs, head)], request.limit + 1)
    page, more = found[: request.limit], len(found) > request.limit
    place.seqs.update({logged.uid: logged.seq for logged in page} if more else head.seqs)
    return ChangePage([logged.change for logged in page], seal(services, grant, place), more)


async def stream_changes(services: Services, caller: Caller, request: StreamRequest) -> Streamed:
    """Follow a person's changes as server-sent events.

    Each event's `id` is a cursor, and `Last-Event-ID` resumes there. When the stream ends, connect again: the status
    says whether the credential has ended (401, 403) or the device must start afresh (410).
    """
    hub, user_id = services.get(Hub), request.user_id
    if request.ticket is not None:
        user_id = open_ticket(services, request.ticket).user_id
        if request.user_id not in (None, user_id):
            grant = await decide(services, caller, "changes", user_id=request.user_id)
            raise await refuse(services, grant, "The ticket is for another user's stream.")
    hub.require_room(caller)
    grant, place, head = await _begin(services, caller, user_id, request.cursor)
    hub.require_room(caller)  # Others may have got in meanwhile.
    stream = Stream(services, caller, grant, place, head.version)
    return Streamed(frames(services, hub, stream), {"x-accel-buffering": "no"})


async def create_ticket(services: Services, caller: Caller, request: TicketRequest) -> Ticket:
    """Get a ticket with which a browser's EventSource can open one user's stream within the next minute."""
    grant = await admit(services, caller, "changes", user_id=request.user_id)
    assert grant.user_id is not None
    return issue_ticket(services, caller, grant.user_id)


async def _begin(
    services: Services, caller: Caller, user_id: str | None, cursor: str | None
) -> tuple[Grant, Place, Head]:
    while True:
        grant = await admit(services, caller, "changes", user_id=user_id)
        place, head = await locate(services, grant, cursor)
        if head.person == handle_of(grant):  # Otherwise the decision was about other ids.
            return grant, place, head


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    hub = services.keep(Hub(services))
    _allow_sockets(hub.options.stream_limit)
    rounds = watch.keep_connections, watch.check_credentials, watch.review_decisions
    async with in_background(hub.follow(), *(work(services, hub) for work in rounds)):
        yield


def _allow_sockets(streams: int) -> None:
    """Many systems start a process with room for 1,024 files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = streams + 4096 if hard == resource.RLIM_INFINITY else min(streams + 4096, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError):  # macOS has a lower limit than it reports.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


ROUTES = [
    Route("GET", "/v1/changes", list_changes),
    Route(
        "GET",
        "/v1/changes/stream",
        stream_changes,
        produces="text/event-stream",
        headers={"Last-Event-ID": "cursor"},
        query_credential=ticket_holder,
    ),
    Route("POST", "/v1/changes/ticket", create_ticket),
]
