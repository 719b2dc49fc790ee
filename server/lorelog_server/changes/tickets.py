"""Tickets let a browser's EventSource in. They travel in a URL, so they expire soon and open nothing else."""

from datetime import UTC, datetime, timedelta

import msgspec

from lorelog_schemas.api.changes import Ticket
from lorelog_schemas.errors import Rejected
from lorelog_server.access.caller import Caller
from lorelog_server.access.credentials import count_request, ended
from lorelog_server.errors import Unauthenticated
from lorelog_server.services import Services
from lorelog_sinks.postgres.tenants import find_tenants

_VALID = timedelta(seconds=60)
_LONGEST_STREAM = timedelta(hours=1)  # A key never expires, but what its ticket opens must.


class Claims(msgspec.Struct, array_like=True):
    user_id: str  # whose stream
    valid_until: datetime
    tenant: tuple[int, str]
    caller: dict[str, object]


def issue_ticket(services: Services, caller: Caller, user_id: str) -> Ticket:
    now = datetime.now(UTC)
    ends_at = min(caller.expires_at or now + _LONGEST_STREAM, now + _LONGEST_STREAM)
    fields = msgspec.structs.asdict(caller) | {"expires_at": ends_at, "tenant": None}
    claims = Claims(user_id, min(now + _VALID, ends_at), (caller.tenant.id, caller.tenant.name), fields)
    return Ticket(services.sealer.seal("ticket", claims), claims.valid_until)


def open_ticket(services: Services, ticket: str) -> Claims:
    try:
        claims = services.sealer.open("ticket", ticket, Claims)
    except Rejected:
        raise Unauthenticated("The ticket is not known.") from None
    if claims.valid_until <= datetime.now(UTC):
        raise Unauthenticated("The ticket has expired. Get another from `POST /v1/changes/ticket`.")
    return claims


async def ticket_holder(services: Services, ticket: str) -> Caller:
    claims = open_ticket(services, ticket)
    tenant_id, name = claims.tenant
    async with services.database.writer() as db:
        tenant = (await find_tenants(db, [name])).get(name)
    if tenant is not None and tenant.id == tenant_id:
        caller = msgspec.convert(claims.caller | {"tenant": tenant}, Caller)
        count_request(services, caller.credential, caller.user_id)
        if not await ended(services, [caller]):
            return caller
    raise Unauthenticated("The credential behind this ticket has ended.")
