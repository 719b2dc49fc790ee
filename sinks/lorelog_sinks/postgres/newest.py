"""SQL for a person's newest rows that match, which reads little of a long history. Run it `walking`."""

from datetime import UTC, datetime, tzinfo

from msgspec.structs import replace

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_schemas.knowledge.habits import SAMPLE
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition, listed, moment
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
Position = tuple[datetime, str]  # timestamp, event id
ALWAYS = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def newest_of_person(
    visible: Visibility, filters: Filters, zone: tzinfo, limit: int, before: Position | None, args: Arguments
) -> str:
    """Selects whole rows of `user_actions`, by time and then id, both falling."""
    tenant, most = args.add(visible.tenant), args.add(limit)
    # A target's index beats all that is known of types.
    types = set(listed(filters.action_type)) if filters.action_type and filters.target_id is None else set()
    others = filter_condition(replace(filters, action_type=None) if types else filters, zone, args)
    condition = f"a.tenant = {tenant} and {visible.view.condition(args)} and {others} and {older_than(before, args)}"
    shared = {"condition": condition, "order": newest_first(most), "limit": most, "tenant": tenant}
    parts = [] if types else [SQL["any_type"].format(**shared)]
    if personal := types & PERSONAL_TYPES:
        parts.append(SQL["personal_types"].format(types=args.add(sorted(personal)), **shared))
    if business := types - PERSONAL_TYPES:
        earliest, latest = map(args.add, _period(filters, zone, before))
        bounds = {"earliest": earliest, "latest": latest, "full": SAMPLE}
        parts.append(SQL["business_types"].format(types=args.add(sorted(business)), **bounds, **shared))
    return SQL["of_person"].format(uids=args.add(visible.uids), parts="\nunion all\n".join(parts), **shared)


def newest_first(limit: str) -> str:
    return SQL["order"].format(limit=limit)


def older_than(before: Position | None, args: Arguments) -> str:
    if before is None:
        return "true"
    at, event_id = map(args.add, before)
    return f"a.occurred_at <= {at} and (a.occurred_at < {at} or a.event_id < {event_id})"


def _period(filters: Filters, zone: tzinfo, before: Position | None) -> tuple[datetime, datetime]:
    latest = moment(filters.until, zone, "until") or ALWAYS[1]
    return moment(filters.since, zone, "since") or ALWAYS[0], min(latest, before[0]) if before else latest
