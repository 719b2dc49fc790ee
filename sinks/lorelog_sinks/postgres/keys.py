"""API keys. Only their digests are kept."""

import secrets
from collections.abc import Collection, Iterable
from datetime import datetime
from hashlib import sha256

import msgspec

from lorelog_schemas.api.credentials import Key, KeyRequest, NewKey
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import DEFAULT_SCOPE, Tenant
from lorelog_schemas.jsontext import UNSTORABLE
from lorelog_sinks.postgres.database import Connection, Row
from lorelog_sinks.postgres.statements import load_statements
from lorelog_sinks.postgres.tenants import to_tenant
from lorelog_sinks.privacy import journal

SQL = load_statements(__file__)
PREFIX = "llk_"


async def create_key(
    db: Connection,
    tenant: Tenant,
    role: str,
    scopes: Iterable[str] = (),
    *,
    all_scopes: bool = False,
    name: str | None = None,
) -> NewKey:
    """Without scopes a key reaches `general`; an admin key reaches all. The secret is the result's `api_key`."""
    chosen = sorted(set(scopes))
    try:
        msgspec.convert({"role": role, "scopes": chosen or None, "name": name}, KeyRequest)
    except msgspec.ValidationError as error:
        raise Rejected(f"{error}. The roles are admin, agent, approver and producer.") from None
    if any(UNSTORABLE.search(text) for text in (*chosen, name or "")):
        raise Rejected("A key's scopes and name must be valid text.")
    everything = all_scopes or role == "admin"
    if everything and chosen:
        raise Rejected("This key reaches all scopes, as an admin key always does, so it cannot be given some.")
    secret = PREFIX + secrets.token_hex(32)
    reach = None if everything else chosen or [DEFAULT_SCOPE]
    [row] = await db.fetch(SQL["create"], f"k_{secrets.token_hex(8)}", tenant.id, _digest(secret), name, role, reach)
    return NewKey(**row, api_key=secret)


async def key_by_secret(db: Connection, secret: str) -> tuple[Tenant, Key] | None:
    return _with_tenant(await db.fetchrow(SQL["by_digest"], _digest(secret)))


async def key_by_id(db: Connection, key_id: str) -> tuple[Tenant, Key] | None:
    return _with_tenant(await db.fetchrow(SQL["by_id"], key_id))


async def list_keys(
    db: Connection, tenant: Tenant, limit: int | None = None, after: tuple[datetime, str] | None = None
) -> list[Key]:
    """Oldest first, revoked ones too."""
    return [Key(*row) for row in await db.fetch(SQL["list"], tenant.id, limit, *(after or (None, None)))]


async def revoke_key(db: Connection, tenant: Tenant, key_id: str) -> Key | None:
    """Ends the key and its tokens. Call it in a transaction. The journal keeps a restore from undoing it."""
    if (row := await db.fetchrow(SQL["revoke"], tenant.id, key_id)) is None:
        return None
    await journal.record(db, journal.Revoked(key_id))
    return Key(*row)


async def live_credentials(db: Connection, ids: Collection[str]) -> set[str]:
    """Those ids of keys and OIDC providers that still hold."""
    return {row[0] for row in await db.fetch(SQL["live"], list(ids))}


def _digest(secret: str) -> bytes:
    return sha256(secret.encode()).digest()


def _with_tenant(row: Row | None) -> tuple[Tenant, Key] | None:
    return None if row is None else (to_tenant(row), Key(*row[4:]))
