"""Exact answers, which PostgreSQL computes from the stored events."""

from datetime import datetime
from typing import TypeVar

from lorelog_schemas.api.answers import AggregateRequest, Insights, InsightsRequest, Target, TargetRequest, Totals
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import authorize, note_shown
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.postgres.durations import durations
from lorelog_sinks.postgres.grouping import Place
from lorelog_sinks.postgres.timelines import timelines
from lorelog_sinks.postgres.totals import totals

T = TypeVar("T")


async def aggregate(services: Services, caller: Caller, request: AggregateRequest) -> Totals:
    """Count the matching events, and add up their amounts.

    There is one item for each group and currency, and without `group_by` at least one: a count of 0 is an answer.
    """
    async with authorize(services, caller, "aggregate", user_id=request.user_id) as grant:
        pager = Pager(services, caller, f"aggregate/{request.group_by}", request.limit)
        after = pager.position(request.cursor, tuple[str, str])
        async with services.database.reader(grant.tenant.id) as db:
            hasher = services.installation.hasher
            groups, count = await totals(db, hasher, grant.tenant, grant.visible, request, pager.wanted, after)
        items, cursor = _page(pager, groups)
        return Totals(items, count, cursor)


async def insights(services: Services, caller: Caller, request: InsightsRequest) -> Insights:
    """Measure the time from one action to another on the same target: stage 3 of recall.

    A span belongs to the period and the group of the event that ends it.
    """
    async with authorize(services, caller, "insights", user_id=request.user_id) as grant:
        pager = Pager(services, caller, f"insights/{request.group_by}", request.limit)
        after = pager.position(request.cursor, tuple[str, str])
        async with services.database.reader(grant.tenant.id) as db:
            named = grant.user_id is not None
            groups, count = await durations(db, grant.tenant, grant.visible, named, request, pager.wanted, after)
        items, cursor = _page(pager, groups)
        return Insights(items, count, cursor)


async def get_target(services: Services, caller: Caller, request: TargetRequest) -> Target:
    """Get a target's latest status and its timeline, across all users whose events the credential may see."""
    async with authorize(services, caller, "targets", user_id=request.user_id) as grant:
        pager = Pager(services, caller, "targets", request.limit)
        before = pager.position(request.cursor, tuple[datetime, str])
        tenant, visible, wanted = grant.tenant, grant.visible, [request.target_id]
        async with services.database.reader(tenant.id, snapshot=True) as db:
            events = await timelines(db, tenant, visible, wanted, pager.wanted, before=before)
            latest = next(iter(await timelines(db, tenant, visible, wanted, 1, with_status=True)), None)
            page = pager.page(events, lambda action: (action.timestamp, action.event_id))
            await note_shown(db, grant, (action.user_id for action in (*page.items, latest) if action))
        return Target(request.target_id, latest.status if latest else None, latest, page.items, page.next_cursor)


def _page(pager: Pager, groups: list[tuple[T, Place]]) -> tuple[list[T], str | None]:
    page = pager.page(groups, lambda group: group[1])
    return [item for item, _ in page.items], page.next_cursor


ROUTES = [
    Route("POST", "/v1/aggregate", aggregate),
    Route("POST", "/v1/insights", insights),
    Route("GET", "/v1/targets", get_target),
]
