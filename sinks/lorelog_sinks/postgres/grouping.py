"""What totals and durations share: the key of a group, and the order in which groups are paged."""

from datetime import date, datetime
from typing import NamedTuple

from lorelog_schemas.calendar_periods import UNITS, calendar_period
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import Arguments
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
FIELDS = ("action_type", "status", "target_id", "scope", "session_id", "currency")
Place = tuple[str, str]  # where a page of groups ended


class Grouping(NamedTuple):
    """`value` is SQL on the row `a`, and cheap. `key` turns the group's `g.value` into text."""

    value: str
    key: str = "g.value"
    unit: str | None = None

    def describe(self, key: str | None, tenant: Tenant) -> tuple[str | None, datetime | None, datetime | None]:
        """The key as callers see it, and the bounds of a calendar period."""
        if self.unit is None or key is None:
            return key, None, None
        return calendar_period(self.unit, date.fromisoformat(key), tenant.zone)


def grouping(group_by: str | None, args: Arguments) -> Grouping:
    if group_by is None:
        return Grouping("null::text")
    if group_by in UNITS:
        return Grouping(f"date_trunc('{group_by}', a.occurred_at::timestamp)", SQL["period_key"], group_by)
    if group_by in FIELDS:
        return Grouping(f"a.{group_by}")
    if group_by == "user_id":
        return Grouping("a.uid", SQL["user_key"])
    if (name := group_by.removeprefix("metadata.")) and name != group_by:
        return Grouping(f"a.metadata ->> {args.add(name)}::text")
    raise Rejected(f"`group_by` must be one of {', '.join((*UNITS, *FIELDS))}, user_id, or metadata.NAME")


async def prepare_scan(db: Connection, tenant: Tenant) -> None:
    """For the rest of the transaction, calendar periods are the tenant's, and plans suit statements that read much."""
    await db.execute(SQL["prepare"], tenant.zone.key)
