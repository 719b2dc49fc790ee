"""Reading stored events."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, nullcontext
from decimal import Decimal
from typing import Any

import msgspec

from lorelog_schemas.api.actions import Action, Filters
from lorelog_schemas.api.wire import Amount
from lorelog_schemas.events import Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.filters import Arguments, Visibility, filter_condition, listed
from lorelog_sinks.postgres.newest import Position, newest_of_person, older_than
from lorelog_sinks.postgres.plans import looking_up, walking
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)
COLUMNS = SQL["columns"]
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
    slots = {"columns": COLUMNS}
    async with _planned(db, visible, filters) as statement:
        if statement == "of_person":
            slots["newest"] = newest_of_person(visible, filters, tenant.zone, limit, before, args)
        else:
            parts = filter_condition(filters, tenant.zone, args), older_than(before, args), visible.condition(args)
            slots |= {"condition": " and ".join(parts), "limit": args.add(limit)}
        if filters.event_id is not None:
            slots["choice"] = args.add(ledger_keys(hasher, tenant, listed(filters.event_id)))
        elif statement == "by_target":
            slots["choice"] = args.add(listed(filters.target_id or []))
        rows = await db.fetch(SQL[statement].format(**slots), *args)
    return [to_action(row, tenant) for row in rows]


@asynccontextmanager
async def _planned(db: Connection, visible: Visibility, filters: Filters) -> AsyncIterator[str]:
    """The statement that suits the filters, with the planner set for it."""
    usual = "of_person" if visible.others is None else "of_tenant"
    if filters.event_id is not None:
        async with walking(db):
            yield "by_id"
    elif filters.target_id is not None:
        async with looking_up(db, listed(filters.target_id)) as quiet:
            yield "by_target" if quiet else usual
    else:
        async with walking(db) if usual == "of_person" else nullcontext():
            yield usual


def ledger_keys(hasher: Hasher, tenant: Tenant, event_ids: Collection[str]) -> list[str]:
    """As `uuid[]`, for the SQL function `locate_events`."""
    return [hasher.event(tenant.name, event_id).hex() for event_id in event_ids]
