"""Export, forgetting and erasure."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lorelog_schemas.api.privacy import (
    EraseRequest,
    EraseTenantRequest,
    ForgetRequest,
    Forgotten,
    PersonRequest,
    Receipt,
    ReceiptsRequest,
)
from lorelog_schemas.api.wire import Page
from lorelog_schemas.errors import Rejected
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import admit, authorize, refuse
from lorelog_server.access.opa import Action
from lorelog_server.background import in_background
from lorelog_server.http.route import Route, Streamed
from lorelog_server.paging import Pager
from lorelog_server.privacy.forgetting import forget_memories
from lorelog_server.privacy.receipts import ErasureSettings, finished_receipt
from lorelog_server.services import Services
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.postgres.filters import EVERYTHING, listed
from lorelog_sinks.privacy import jobs
from lorelog_sinks.privacy.eraser import Eraser
from lorelog_sinks.privacy.erasure import begin_erasure
from lorelog_sinks.privacy.export import export_person
from lorelog_sinks.privacy.worker import PrivacyWorker


async def export(services: Services, caller: Caller, request: PersonRequest) -> Streamed:
    """Stream all that is stored of a person, as JSON Lines. Lines with the field `memory.kind` are not events."""
    grant = await admit(services, caller, "export", user_id=request.user_id)
    return Streamed(export_person(services.settings, services.database, grant.tenant, grant.person, grant.view))


async def forget(services: Services, caller: Caller, request: ForgetRequest) -> Forgotten:
    """Forget events for good, with all that was derived from them. Users and agents may forget only personal types."""
    grant = await admit(services, caller, "forget", user_id=request.user_id)
    if (request.event_id is None) == (request.target_id is None):
        raise Rejected("Give either `event_id` or `target_id`.")
    event_ids = listed(request.event_id or [])
    return await forget_memories(
        services, grant, event_ids=event_ids, target_id=request.target_id, action_type=request.action_type
    )


async def erase(services: Services, caller: Caller, request: EraseRequest) -> Receipt:
    """Erase a person, with all linked ids. Whatever the receipt lists as `pending` finishes by itself."""
    return await _erase(services, caller, "erase", request.user_id)


async def erase_tenant(services: Services, caller: Caller, request: EraseTenantRequest) -> Receipt:
    """Erase the whole tenant. All its credentials end at once, this one too."""
    return await _erase(services, caller, "erase_tenant", None, confirmed=request.confirm == caller.tenant.name)


async def _erase(
    services: Services, caller: Caller, action: Action, user_id: str | None, *, confirmed: bool = True
) -> Receipt:
    receipt_id = jobs.new_receipt_id()
    grant = await admit(services, caller, action, user_id=user_id, item=receipt_id if confirmed else None)
    if (grant.visible.others if user_id is None else grant.view) != EVERYTHING:
        raise await refuse(services, grant, "An erasure needs access to all scopes and action types.")
    if not confirmed:
        raise Rejected("`confirm` must be the name of the tenant. Nothing was erased.")
    await begin_erasure(services.database, services.installation.hasher, grant.tenant, user_id, receipt_id)
    return await finished_receipt(services, receipt_id)


async def list_receipts(services: Services, caller: Caller, request: ReceiptsRequest) -> Page[Receipt]:
    """List the receipts of erasures and of forgetting, newest first."""
    async with authorize(services, caller, "erasures") as grant:
        pager = Pager(services, caller, "erasures", request.limit)
        before = pager.position(request.cursor, str)
        async with services.database.reader(grant.tenant.id) as db:
            found = await jobs.newest_receipts(db, grant.tenant, request.receipt_id, pager.wanted, before)
        return pager.page(found, lambda receipt: receipt.receipt_id)


@asynccontextmanager
async def lifespan(services: Services) -> AsyncIterator[None]:
    settings, installation = services.settings, services.installation
    settings.section(ErasureSettings)  # A bad value shows at the start.
    async with Indexes(settings, installation) as indexes:
        eraser = Eraser(settings, services.database, installation, indexes, services.sender.send)
        async with in_background(services.keep(PrivacyWorker(eraser, services.guard)).run()):
            yield


ROUTES = [
    Route("GET", "/v1/export", export, produces="application/x-ndjson"),
    Route("POST", "/v1/forget", forget),
    Route("POST", "/v1/erase", erase),
    Route("POST", "/v1/erase/tenant", erase_tenant),
    Route("GET", "/v1/erasures", list_receipts),
]
