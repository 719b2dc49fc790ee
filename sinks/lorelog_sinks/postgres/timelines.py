"""What happened to a target."""

from collections.abc import Sequence

from lorelog_schemas.api.actions import Action
from lorelog_schemas.events import PERSONAL_TYPES, Tenant
from lorelog_sinks.postgres.actions import COLUMNS, to_action
from lorelog_sinks.postgres.database import Connection
from lorelog_sinks.postgres.filters import Arguments, Visibility
from lorelog_sinks.postgres.newest import Position
from lorelog_sinks.postgres.plans import looking_up
from lorelog_sinks.postgres.statements import load_statements

SQL = load_statements(__file__)


async def timelines(
    db: Connection,
    tenant: Tenant,
    visible: Visibility,
    target_ids: Sequence[str],
    limit: int,
    *,
    before: Position | None = None,
    with_status: bool = False,
) -> list[Action]:
    """For each target in turn its newest events, or with `with_status` the newest business actions that have one.

    Any user may write a note that names a target and a status, so personal events never count.
    """
    args = Arguments([target_ids, limit])
    parts = [visible.condition(args)]
    if before is not None:
        parts.append(f"(a.occurred_at, a.event_id) < ({args.add(before[0])}, {args.add(before[1])})")
    if with_status:
        parts.append(f"a.status is not null and a.action_type <> all({args.add(sorted(PERSONAL_TYPES))}::text[])")
    condition = " and ".join(parts)
    async with looking_up(db, target_ids) as quiet:
        sql = SQL["timelines"].format(columns=COLUMNS, condition=f"({condition}) is true" if quiet else condition)
        rows = await db.fetch(sql, *args)
    return [to_action(row, tenant) for row in rows]
