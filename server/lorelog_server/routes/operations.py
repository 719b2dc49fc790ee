"""Backlog and dead letters, for a tenant's admin."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec

from lorelog_schemas.api.operations import Discarded, Letter, LetterSelection, LettersRequest, Replayed, TenantStatus
from lorelog_schemas.api.wire import Page, Request
from lorelog_schemas.errors import Rejected
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import Grant, authorize
from lorelog_server.http.problems import without_detail
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.kafka.inspector import Inspector
from lorelog_sinks.postgres.dead_letters import DeadLetter, Selection, list_letters
from lorelog_sinks.postgres.replay import discard_letters, replay_letters
from lorelog_sinks.status import read_status


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    async with services.keep(Inspector(services.settings)):
        yield


async def tenant_status(services: Services, caller: Caller, request: Request) -> TenantStatus:
    """Show what is stored, and what is still on its way."""
    async with authorize(services, caller, "status") as grant:
        status = await read_status(services.settings, services.database, services.get(Inspector), grant.tenant.name)
        status.problems = [without_detail(problem) for problem in status.problems]
        return msgspec.convert(status, TenantStatus, from_attributes=True)


async def list_dead_letters(services: Services, caller: Caller, request: LettersRequest) -> Page[Letter]:
    """List the tenant's records that could not be stored, oldest first."""
    async with authorize(services, caller, "dead_letters") as grant:
        pager = Pager(services, caller, "dead_letters", request.limit)
        after = pager.position(request.cursor, int) or 0
        async with services.database.reader(grant.tenant.id) as db:
            selection = Selection(grant.tenant.name, None, request.kind)
            letters, more = await list_letters(db, selection, after, request.limit)
        return pager.page([_to_letter(letter) for letter in letters], lambda letter: letter.id, more)


async def replay_dead_letters(services: Services, caller: Caller, request: LetterSelection) -> Replayed:
    """Try dead letters again."""
    async with authorize(services, caller, "replay_dead_letters") as grant:
        hasher = services.installation.hasher
        return Replayed(**await replay_letters(services.settings, services.database, hasher, _select(grant, request)))


async def discard_dead_letters(services: Services, caller: Caller, request: LetterSelection) -> Discarded:
    """Delete dead letters for good."""
    async with authorize(services, caller, "discard_dead_letters") as grant:
        return Discarded(await discard_letters(services.database, _select(grant, request)))


def _select(grant: Grant, request: LetterSelection) -> Selection:
    if not (request.ids or request.kind or request.all):
        raise Rejected("say which dead letters: `ids`, `kind` or `all`")
    return Selection(grant.tenant.name, request.ids, request.kind)


def _to_letter(letter: DeadLetter) -> Letter:
    record = None if letter.record is None else letter.record.decode(errors="replace")
    return Letter(letter.id, letter.published_at, letter.kind, letter.reason, record)


ROUTES = [
    Route("GET", "/v1/status", tenant_status),
    Route("GET", "/v1/dead-letters", list_dead_letters),
    Route("POST", "/v1/dead-letters/replay", replay_dead_letters),
    Route("POST", "/v1/dead-letters/discard", discard_dead_letters),
]
