"""Reading stored events."""

from collections.abc import Collection
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from lorelog_schemas.api.actions import Action, Filters
from lorelog_schemas.api.wire import Amount
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition, listed
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
COLUMNS = SQL["columns"]
Position = tuple[datetime, str]  # timestamp, event id
_decode_metadata = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal).decode


def to_action(row: Row, tenant: Tenant) -> Action:
    """From `select {COLUMNS} from user_actions a`; further columns may follow."""
    event_id, user_id, action_type, at, target_id, status, amount, currency, text, session_id, scope, metadata, *_ = row
    return Action(
        event_id,
        tenant.name,
        user_id,
        action_type,
        at,
        target_id,
        status,
        None if amount is None else Amount(amount),
        currency,
        text,
        session_id,
        scope,
        _decode_metadata(metadata) if metadata else {},
    )


async def newest_actions(
    db: Connection,
    hasher: Hasher,
    tenant: Tenant,
    visible: Visibility,
    filters: Filters,
    limit: int,
    before: Position | None = None,
) -> list[Action]:
    """By time and then id, both falling, so that the order does not depend on arrival. `db` is the reader."""
    args = Arguments()
    parts = [filter_condition(filters, tenant.zone, args)]
    if before is not None:
        at, event_id = args.add(before[0]), args.add(before[1])
        parts.append(f"a.occurred_at <= {at} and (a.occurred_at < {at} or a.event_id < {event_id})")
    if visible.others is None and not visible.uids:
        return []
    if filters.event_id is not None:
        parts.append(visible.condition(args))
        statement, choice = "by_id", args.add(ledger_keys(hasher, tenant, listed(filters.event_id)))
    elif visible.others is None:
        parts += [f"a.tenant = {args.add(tenant.id)}", visible.view.condition(args)]
        statement, choice = "of_person", args.add(visible.uids)
    else:
        parts.append(visible.condition(args))
        statement, choice = "of_tenant", ""
    sql = SQL[statement].format(columns=COLUMNS, choice=choice, condition=" and ".join(parts), limit=args.add(limit))
    # A target has an index of its own, and there the planner knows best.
    walk = statement != "of_tenant" and filters.target_id is None
    if walk:
        await db.execute(SQL["plan_as_walk"])
    rows = await db.fetch(sql, *args)
    if walk:
        await db.execute(SQL["plan_freely"])
    return [to_action(row, tenant) for row in rows]


def ledger_keys(hasher: Hasher, tenant: Tenant, event_ids: Collection[str]) -> list[str]:
    """As `uuid[]`, for the SQL function `locate_events`."""
    return [hasher.event(tenant.name, event_id).hex() for event_id in event_ids]
