"""A person's attributes, and their latest activity."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from lorelog_schemas.api.actions import Action
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.actions import COLUMNS, to_action
from lorelog_sinks.postgres.actions import SQL as ACTIONS_SQL
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import Arguments, Visibility
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_ALWAYS = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


class Attribute(NamedTuple):
    name: str
    value: Any
    event_id: str
    at: datetime


async def attributes(db: Connection, visible: Visibility) -> list[Attribute]:
    """Each has the value of the latest `profile` event that names it, unless that is null."""
    args = Arguments([visible.tenant, visible.uids])
    rows = await db.fetch(SQL["attributes"].format(view=visible.view.condition(args)), *args)
    return [Attribute(name, _decode(value), event_id, at) for name, value, event_id, at in rows if value != "null"]


async def activity(
    db: Connection, tenant: Tenant, visible: Visibility, limit: int, period: tuple[datetime, datetime] = _ALWAYS
) -> list[Action]:
    """The newest things that the person did or said. A document appears once."""
    args = Arguments([visible.tenant, visible.uids, limit, *period])
    await db.execute(ACTIONS_SQL["plan_as_walk"])
    rows = await db.fetch(SQL["activity"].format(columns=COLUMNS, view=visible.view.condition(args)), *args)
    await db.execute(ACTIONS_SQL["plan_freely"])
    return [to_action(row, tenant) for row in rows]
