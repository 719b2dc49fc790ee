"""How long it takes from one event on a target to another."""

import msgspec

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.api.answers import Durations, InsightsRequest
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition
from lorelog_sinks.postgres.grouping import Grouping, Place, grouping, prepare_scan
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def durations(
    db: Connection,
    tenant: Tenant,
    visible: Visibility,
    named: bool,
    request: InsightsRequest,
    limit: int,
    after: Place | None,
) -> tuple[list[tuple[Durations, Place]], int]:
    """The groups in order of key, and how many spans there are in all. `db` is the reader.

    A span ends at an event of the person, if one is `named`. Others' events can start it only if the person has no
    earlier step on that target.
    """
    args = Arguments()

    def matching(filters: Filters) -> str:
        return filter_condition(filters, tenant.zone, args)

    group = grouping(request.group_by, args)
    own = msgspec.structs.replace(visible, others=None) if named else visible
    sql = SQL["durations"].format(
        value=group.value,
        key=group.key,
        starts=matching(Filters(action_type=request.from_action, status=request.from_status)),
        ends=matching(Filters(action_type=request.to_action, status=request.to_status)),
        within=matching(Filters(since=request.since, until=request.until, target_id=request.target_id)),
        wanted=matching(msgspec.structs.replace(request, since=None, until=None, target_id=None)),
        own=own.condition(args),
        visible=visible.condition(args),
        after_key=args.add(after[0] if after else ""),
        limit=args.add(limit),
    )
    await prepare_scan(db, tenant)
    await db.execute(SQL["prepare"])
    rows = await db.fetch(sql, *args)
    return [(_durations(row, group, tenant), (row["key_place"], "")) for row in rows], rows[0]["in_all"] if rows else 0


def _durations(row: Row, group: Grouping, tenant: Tenant) -> Durations:
    key, since, until = group.describe(row["key"], tenant)
    mean, p50, p95, least, most = (round(value, 6) for value in (row["avg"], *row["marks"], row["min"], row["max"]))
    change = None if group.unit is None or row["change"] is None else round(row["change"], 6)
    return Durations(key, row["count"], mean, p50, p95, least, most, change, since, until)
