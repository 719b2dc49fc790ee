"""The history of what a person did."""

from datetime import datetime

from lorelog_schemas.api.actions import Action, ActionsRequest
from lorelog_schemas.api.wire import Page
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize, note_shown
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.postgres.actions import newest_actions


async def list_actions(services: Services, caller: Caller, request: ActionsRequest) -> Page[Action]:
    """List stored events, newest first.

    Without `user_id`, a user gets their own, and an admin or approver key all that it may see in the tenant.
    """
    async with authorize(services, caller, "read", user_id=request.user_id) as grant:
        pager = Pager(services, caller, "actions", request.limit)
        before = pager.position(request.cursor, tuple[datetime, str])
        async with services.database.reader(grant.tenant.id) as db:
            actions = await newest_actions(
                db, services.installation.hasher, grant.tenant, grant.visible, request, pager.wanted, before
            )
            page = pager.page(actions, lambda action: (action.timestamp, action.event_id))
            await note_shown(db, grant, (action.user_id for action in page.items))
        return page


ROUTES = [Route("GET", "/v1/actions", list_actions)]
