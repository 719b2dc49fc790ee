"""The ids of one person."""

from lorelog_schemas.api.privacy import Identities, LinkRequest, PersonRequest
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import admit
from lorelog_server.access.opa import Action
from lorelog_server.http.route import Route
from lorelog_server.services import Services
from lorelog_sinks.privacy import links


async def list_identities(services: Services, caller: Caller, request: PersonRequest) -> Identities:
    """List all ids that are linked with this one."""
    grant = await admit(services, caller, "identities", user_id=request.user_id)
    async with services.database.reader(grant.tenant.id) as db:
        return await links.identities(db, grant.tenant, grant.user_id or "")


async def link(services: Services, caller: Caller, request: LinkRequest) -> Identities:
    """Make one person of two ids, and of all that are linked with either. Neither need be known yet."""
    await _admit_both(services, caller, "link", request)
    hasher = services.installation.hasher
    return await links.link(services.database, hasher, caller.tenant, request.user_id, request.other_id)


async def unlink(services: Services, caller: Caller, request: LinkRequest) -> Identities:
    """Take `other_id` out of the person, with the events that came under it. All other ids stay with `user_id`."""
    await _admit_both(services, caller, "unlink", request)
    stores = services.settings, services.database, services.installation
    return await links.unlink(*stores, caller.tenant, request.user_id, request.other_id)


async def _admit_both(services: Services, caller: Caller, action: Action, request: LinkRequest) -> None:
    """Each side gains or loses the other's memory, so the policy is asked about each, and each is audited."""
    for user_id in request.user_id, request.other_id:
        await admit(services, caller, action, user_id=user_id)


ROUTES = [
    Route("GET", "/v1/identities", list_identities),
    Route("POST", "/v1/identities/link", link),
    Route("POST", "/v1/identities/unlink", unlink),
]
