"""Forgetting, as far as a grant allows."""

from collections.abc import Sequence

from lorelog_schemas.api.privacy import Forgotten
from lorelog_server.access.grants import Grant, refuse
from lorelog_server.errors import NotFound
from lorelog_server.privacy.receipts import finished_receipt
from lorelog_server.services import Services
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.people import Person, advance
from lorelog_sinks.privacy import forgetting
from lorelog_sinks.privacy.forgetting import Memory

_UNKNOWN = "The user has no such event. One that was only accepted may not be stored yet."


async def forget_memories(
    services: Services,
    grant: Grant,
    *,
    event_ids: Sequence[str] = (),
    target_id: str | None = None,
    action_type: str | None = None,
) -> Forgotten:
    """All or none. What lies in a scope that the grant does not reach counts as absent.

    An event id must be, or have been, the person's. A target may match nothing.
    """
    if (person := grant.person) is None:
        if event_ids:
            raise NotFound(_UNKNOWN)
        return Forgotten(0, None)
    receipt_id = None
    async with services.database.transaction() as db:
        await advance(db, [person], {})
        if target_id is None:
            found = await _by_event(services, db, grant, person, event_ids)
        else:
            found = await forgetting.find_by_target(db, grant.tenant, person, target_id)
        meant = [m for m in found if grant.view.allows(m.scope) and action_type in (None, m.action_type)]
        if not meant:
            return Forgotten(0, None)
        if all(grant.view.allows(memory.scope, memory.action_type) for memory in meant):
            receipt_id = await forgetting.forget(db, services.installation.hasher, grant.tenant, person, meant)
    if receipt_id is None:
        raise await refuse(services, grant, "This credential may not forget events of that type.")
    return Forgotten(len(meant), await finished_receipt(services, receipt_id))


async def _by_event(
    services: Services, db: Connection, grant: Grant, person: Person, event_ids: Sequence[str]
) -> list[Memory]:
    def absent(memories: Sequence[Memory]) -> set[str]:
        return set(event_ids) - {memory.event_id for memory in memories if grant.view.allows(memory.scope)}

    found = await forgetting.find_by_event(db, services.installation.hasher, grant.tenant, person, event_ids)
    if (ids := absent(found)) and absent(found + await forgetting.find_forgotten(db, grant.tenant, person, ids)):
        raise NotFound(_UNKNOWN)
    return found
