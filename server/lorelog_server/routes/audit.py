"""Who read, changed or was refused what, and when."""

from datetime import datetime

from lorelog_schemas.api.audit import AuditRecord, AuditRequest
from lorelog_schemas.api.wire import Page
from lorelog_schemas.events import Tenant
from lorelog_server.access.auditor import pseudonym
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.postgres.audit import Query, newest_records
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import moment
from lorelog_sinks.postgres.people import find_person


async def list_audit(services: Services, caller: Caller, request: AuditRequest) -> Page[AuditRecord]:
    """Query the audit log, newest first."""
    async with authorize(services, caller, "audit", user_id=request.user_id) as grant:
        tenant, actor = grant.tenant, request.actor
        pager = Pager(services, caller, "audit", request.limit)
        before = pager.position(request.cursor, tuple[datetime, int])
        async with services.database.reader(tenant.id) as db:
            query = Query(
                uids=None if request.user_id is None else grant.visible.uids,
                actor_uids=None if actor is None else await _uids(db, tenant, actor),
                actor_pseudonym=None if actor is None else pseudonym(services.installation.hasher, tenant.name, actor),
                credential=request.credential,
                action=request.action,
                allowed=None if request.outcome is None else request.outcome == "allowed",
                since=moment(request.since, tenant.zone, "since"),
                until=moment(request.until, tenant.zone, "until"),
            )
            page = pager.page(await newest_records(db, tenant, query, pager.wanted, before), lambda found: found[0])
        return Page([record for _, record in page.items], page.next_cursor)


async def _uids(db: Connection, tenant: Tenant, user_id: str) -> list[int]:
    person = await find_person(db, tenant.id, user_id)
    return [] if person is None else list(person.uids.values())


ROUTES = [Route("GET", "/v1/audit", list_audit)]
