"""Counts and sums of stored events."""

from decimal import Decimal

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.api.answers import AggregateRequest, Total
from lorelog_schemas.api.wire import Amount
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.money import average
from lorelog_sinks.postgres.actions import ledger_keys
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition, listed
from lorelog_sinks.postgres.grouping import Grouping, Place, grouping, prepare_scan
from lorelog_sinks.postgres.newest import newest_first, newest_of_person
from lorelog_sinks.postgres.plans import plan_walks
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def totals(
    db: Connection,
    hasher: Hasher,
    tenant: Tenant,
    visible: Visibility,
    request: AggregateRequest,
    limit: int,
    after: Place | None,
) -> tuple[list[tuple[Total, Place]], int]:
    """The groups in order of key and currency, and how many events match in all. `db` is the reader."""
    args = Arguments()
    group = grouping(request.group_by, args)
    chosen = _chosen(hasher, tenant, visible, request, request.last, args)
    after_key, after_currency = map(args.add, after or ("", ""))
    sql = SQL["totals"].format(
        value=group.value,
        key=group.key,
        chosen=chosen,
        after_key=after_key,
        after_currency=after_currency,
        limit=args.add(limit),
    )
    await prepare_scan(db, tenant)
    if request.last is not None and request.target_id is None and visible.others is None:
        await plan_walks(db)
    rows = await db.fetch(sql, *args)
    if not rows and request.group_by is None and after is None:
        return [(Total(None, None, 0, Amount(0), None, None, None), ("", ""))], 0
    found = [(_total(row, group, tenant), (row["key_place"], row["currency_place"])) for row in rows]
    return found, rows[0]["in_all"] if rows else 0


def _chosen(
    hasher: Hasher, tenant: Tenant, visible: Visibility, filters: Filters, last: int | None, args: Arguments
) -> str:
    if last is not None and visible.others is None and filters.event_id is None:
        return newest_of_person(visible, filters, tenant.zone, last, None, args)
    condition = filter_condition(filters, tenant.zone, args)
    newest = "" if last is None else newest_first(args.add(last))
    statement, choice = "all", ""
    if filters.event_id is not None:
        statement, choice = "by_id", args.add(ledger_keys(hasher, tenant, listed(filters.event_id)))
    return SQL[statement].format(choice=choice, condition=f"{visible.condition(args)} and {condition}", newest=newest)


def _total(row: Row, group: Grouping, tenant: Tenant) -> Total:
    key, since, until = group.describe(row["key"], tenant)
    mean = average(row["sum"], row["amounts"]) if row["amounts"] else None
    total, mean, least, most = map(_amount, (row["sum"], mean, row["min"], row["max"]))
    return Total(key, row["currency"], row["count"], total, mean, least, most, since, until)


def _amount(value: Decimal | None) -> Amount | None:
    return None if value is None else Amount(value)
