"""The endpoints that tenants have registered."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

import msgspec

from lorelog_schemas.api.webhooks import WebhookFormat, WebhookRequest
from lorelog_schemas.errors import Rejected
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.privacy import journal

SQL = load_statements(__file__)
CHANNEL = "lorelog_webhooks"  # One was made or deleted.
MOST_PER_TENANT = 100


class Endpoint(msgspec.Struct, frozen=True):
    id: UUID
    name: str | None
    url: str
    format: WebhookFormat
    secret: str | None
    types: list[str] | None
    statuses: list[str] | None
    scopes: list[str] | None
    per_minute: int
    created_at: datetime
    paused_until: datetime | None

    def __repr__(self) -> str:
        return f"Endpoint({self.id})"  # Its URL may be a secret too.


async def create_webhook(
    db: Connection, tenant: int, webhook: UUID, wanted: WebhookRequest, action_types: Collection[str] | None
) -> Endpoint:
    """Call in a transaction, with the defaults filled in."""
    await db.execute(SQL["lock_tenant"], tenant)
    if len(await list_webhooks(db, tenant)) >= MOST_PER_TENANT:
        raise Rejected(f"A tenant may have {MOST_PER_TENANT} webhooks. Delete one first.")
    target = wanted.name, wanted.url, wanted.format, wanted.secret
    filters = wanted.types, wanted.statuses, wanted.scopes, None if action_types is None else list(action_types)
    [row] = await db.fetch(SQL["create"], webhook, tenant, *target, *filters, wanted.per_minute)
    return _endpoint(row)


async def list_webhooks(db: Connection, tenant: int) -> list[Endpoint]:
    return [_endpoint(row) for row in await db.fetch(SQL["list"], tenant)]


async def delete_webhook(db: Connection, tenant: int, webhook: UUID) -> Endpoint | None:
    """Call it in a transaction. The journal keeps a restore from undoing it."""
    if (row := await db.fetchrow(SQL["delete"], tenant, webhook)) is None:
        return None
    await journal.record(db, journal.Revoked(str(webhook)))
    return _endpoint(row)


async def tenants_with_webhooks(db: Connection) -> list[str]:
    return [name for (name,) in await db.fetch(SQL["tenants"])]


async def all_webhooks(db: Connection) -> list[tuple[Endpoint, bool]]:
    """Each with whether it has deliveries pending."""
    return [(_endpoint(row), row["busy"]) for row in await db.fetch(SQL["all"])]


async def pause_webhook(db: Connection, webhook: UUID, until: datetime | None) -> None:
    await db.execute(SQL["pause"], webhook, until)


def _endpoint(row: Row) -> Endpoint:
    return Endpoint(UUID(int=row["id"].int), *(row[field] for field in Endpoint.__struct_fields__[1:]))
