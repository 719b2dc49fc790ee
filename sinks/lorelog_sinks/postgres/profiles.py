"""A person's attributes, and their latest activity."""

from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from lorelog_schemas.api.actions import Action
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.actions import COLUMNS, to_action
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.filters import Arguments, Visibility
from lorelog_sinks.postgres.newest import ALWAYS
from lorelog_sinks.postgres.plans import walking
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_SHORT_WALK = 500  # rows


class Attribute(NamedTuple):
    name: str
    value: Any
    event_id: str
    at: datetime


async def attributes(db: Connection, visible: Visibility) -> list[Attribute]:
    """Each has the value of the latest `profile` event that names it, unless that is null."""
    args = Arguments([visible.tenant, visible.uids])
    async with walking(db):
        rows = await db.fetch(SQL["attributes"].format(view=visible.view.condition(args)), *args)
    return [Attribute(name, _decode(value), event_id, at) for name, value, event_id, at in rows if value != "null"]


async def activity(
    db: Connection, tenant: Tenant, visible: Visibility, limit: int, period: tuple[datetime, datetime] | None = None
) -> list[Action]:
    """The newest things that the person did or said. A document appears once. `db` has a snapshot."""
    async with walking(db):
        if period is None and visible.view.scopes is not None:
            rows = await _newest_in_scopes(db, visible, list(visible.view.scopes), limit)
        else:
            rows = await _fetch(db, "in_period", visible, limit, *(period or ALWAYS))
    return [to_action(row, tenant) for row in rows]


async def _newest_in_scopes(db: Connection, visible: Visibility, scopes: list[str], limit: int) -> list[Row]:
    """No index orders all of a scope's rows, because ingest would pay for it. A short walk nearly always does."""
    rows = await _fetch(db, "among_newest", visible, limit, _SHORT_WALK)
    if len(rows) < limit * len(visible.uids):
        [(most, sampled)] = await db.fetch(SQL["depth"], visible.tenant, visible.uids, _SHORT_WALK)
        if (most or 0) > _SHORT_WALK:
            if sampled:
                return await _fetch(db, "by_samples", visible, limit, scopes)
            return await _fetch(db, "in_period", visible, limit, *ALWAYS)
    return sorted(rows, key=lambda row: (row["occurred_at"], row["event_id"]), reverse=True)[:limit]


async def _fetch(db: Connection, statement: str, visible: Visibility, limit: int, *more: object) -> list[Row]:
    args = Arguments([visible.tenant, visible.uids, limit, *more])
    sql = SQL[statement].format(columns=COLUMNS, view=visible.view.condition(args), shown=SQL["shown"])
    return await db.fetch(sql, *args)
