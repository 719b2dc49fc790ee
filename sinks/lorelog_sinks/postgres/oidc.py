"""Each tenant's OpenID Connect provider."""

import secrets
from collections.abc import Sequence
from typing import Any

import msgspec

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import to_tenant
from lorelog_sinks.privacy import journal

SQL = load_statements(__file__)


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """The public keys are `jwks`, or are fetched from `jwks_url`."""

    jwks: dict[str, Any] | None = None
    jwks_url: str | None = None
    user_claim: str = "sub"
    user_prefix: str = ""
    role_claim: str = "roles"
    roles: dict[str, str] = {}  # from a value of the claim to one of our roles
    scopes: list[str] | None = None  # None: all


class Provider(msgspec.Struct, frozen=True):
    id: str
    issuer: str
    audience: str
    options: Options


async def set_provider(db: Connection, tenant: Tenant, issuer: str, audience: str, options: Options) -> Provider:
    """Replaces the tenant's provider. Call it in a transaction."""
    provider = Provider(f"o_{secrets.token_hex(8)}", issuer, audience, options)
    await remove_provider(db, tenant)
    if not await db.fetchval(
        SQL["add"], provider.id, tenant.id, issuer, audience, msgspec.json.encode(options).decode()
    ):
        raise Rejected("Another tenant has this issuer and audience. Give each tenant an audience of its own.")
    return provider


async def remove_provider(db: Connection, tenant: Tenant) -> str | None:
    """Returns the id that it had. Call it in a transaction."""
    removed: str | None = await db.fetchval(SQL["remove"], tenant.id)
    if removed is not None:
        await journal.record(db, journal.Revoked(removed))
    return removed


async def provider_of(db: Connection, tenant: Tenant) -> Provider | None:
    row = await db.fetchrow(SQL["of_tenant"], tenant.id)
    return None if row is None else _to_provider(row)


async def find_providers(db: Connection, issuer: str, audiences: Sequence[str]) -> list[tuple[Tenant, Provider]]:
    return [(to_tenant(row), _to_provider(row)) for row in await db.fetch(SQL["find"], issuer, audiences)]


def _to_provider(row: Row) -> Provider:
    return Provider(row["provider"], row["issuer"], row["audience"], msgspec.json.decode(row["options"], type=Options))
