"""From a bearer credential to a `Caller`. Each is checked in PostgreSQL every time, so a revocation acts at once."""

import time
from collections.abc import Collection
from datetime import UTC, datetime

import msgspec

from lorelog_schemas.api.credentials import Key
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Tenant
from lorelog_server.access.caller import Caller
from lorelog_server.errors import TooManyRequests, Unauthenticated
from lorelog_server.services import Services
from lorelog_sinks.metrics.api import REFUSALS
from lorelog_sinks.postgres import keys
from lorelog_sinks.postgres.audit import Entry

TOKEN_PREFIX = "llt_"
_UNKNOWN = "The credential is not known."


class TokenClaims(msgspec.Struct, array_like=True):
    key_id: str
    user_id: str
    scopes: tuple[str, ...] | None
    expires_at: datetime


def issue_token(services: Services, claims: TokenClaims) -> str:
    return TOKEN_PREFIX + services.sealer.seal("token", claims)


async def authenticate(services: Services, authorization: str | None) -> Caller:
    """Takes the `Authorization` header, and counts the request against the credential's rate."""
    try:
        caller = await _identify(services, authorization or "")
    except Unauthenticated:
        REFUSALS.labels("credential").inc()
        raise
    count_request(services, caller.credential, caller.user_id)
    return caller


def count_request(services: Services, credential: str, user_id: str | None) -> None:
    if not services.rates.admits((credential, user_id), time.monotonic()):
        REFUSALS.labels("rate").inc()
        raise TooManyRequests(f"This credential may make {services.rates.per_second:,} requests a second.")


async def ended(services: Services, callers: Collection[Caller]) -> set[Caller]:
    """Those whose credential has expired or was revoked. For long-lived connections; one query serves them all."""
    async with services.database.writer() as db:
        live = await keys.live_credentials(db, {caller.credential for caller in callers})
    now = datetime.now(UTC)
    return {c for c in callers if c.credential not in live or (c.expires_at is not None and c.expires_at <= now)}


async def _identify(services: Services, authorization: str) -> Caller:
    scheme, _, bearer = authorization.partition(" ")
    if scheme.lower() != "bearer" or not (bearer := bearer.strip()):
        raise Unauthenticated("Send a credential as `Authorization: Bearer ...`.")
    if bearer.startswith(keys.PREFIX):
        return await _from_key(services, bearer)
    if bearer.startswith(TOKEN_PREFIX):
        return await _from_token(services, bearer)
    if bearer.count(".") == 2:
        return await services.oidc.verify(bearer)
    raise Unauthenticated(_UNKNOWN)


async def _from_key(services: Services, secret: str) -> Caller:
    async with services.database.writer() as db:
        found = await keys.key_by_secret(db, secret)
    tenant, key = await _require_live(services, found)
    scopes = None if key.scopes is None else tuple(key.scopes)
    return Caller(tenant=tenant, kind="key", credential=key.key_id, roles=(key.role,), scopes=scopes)


async def _from_token(services: Services, token: str) -> Caller:
    try:
        claims = services.sealer.open("token", token.removeprefix(TOKEN_PREFIX), TokenClaims)
    except Rejected:
        raise Unauthenticated(_UNKNOWN) from None
    if claims.expires_at <= datetime.now(UTC):
        raise Unauthenticated("The token has expired.")
    async with services.database.writer() as db:
        found = await keys.key_by_id(db, claims.key_id)
    tenant, key = await _require_live(services, found)
    return Caller(
        tenant=tenant,
        kind="token",
        credential=key.key_id,
        roles=("user",),
        scopes=claims.scopes,
        user_id=claims.user_id,
        expires_at=claims.expires_at,
    )


async def _require_live(services: Services, found: tuple[Tenant, Key] | None) -> tuple[Tenant, Key]:
    if found is None:
        raise Unauthenticated(_UNKNOWN)
    tenant, key = found
    if key.revoked_at is not None:
        count_request(services, key.key_id, None)
        await services.audit.record(
            Entry(tenant=tenant.id, credential=key.key_id, roles=(key.role,), action="authenticate", allowed=False)
        )
        raise Unauthenticated("The key has been revoked.")
    return found
