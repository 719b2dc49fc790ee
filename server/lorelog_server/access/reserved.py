"""Keeping users and agents away from the event ids of producers."""

from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_server.access.grants import Grant
from lorelog_server.services import Services
from lorelog_sinks.postgres.reserved_ids import reserved_prefixes


async def barred_prefixes(services: Services, grant: Grant) -> tuple[str, ...]:
    """The tenant's reserved prefixes, unless the grant covers business actions across the tenant."""
    view = grant.visible.others
    if view and (view.action_types is None or view.action_types - PERSONAL_TYPES):
        return ()
    async with services.database.writer() as db:
        return await reserved_prefixes(db, grant.tenant)
