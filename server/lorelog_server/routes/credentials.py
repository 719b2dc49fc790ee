"""API keys and user tokens."""

import re
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import msgspec

from lorelog_schemas.api.credentials import Key, KeyRequest, KeysRequest, Me, NewKey, RevokeRequest, Token, TokenRequest
from lorelog_schemas.api.wire import Page, Request
from lorelog_server.access.caller import Caller
from lorelog_server.access.credentials import TokenClaims, issue_token
from lorelog_server.access.grants import authorize, decide, refuse
from lorelog_server.errors import NotFound
from lorelog_server.http.route import Route
from lorelog_server.paging import Pager
from lorelog_server.services import Services
from lorelog_sinks.postgres import keys

_KEY_ID = re.compile("k_[0-9a-f]{16}")


async def who_am_i(services: Services, caller: Caller, request: Request) -> Me:
    """Describe the credential that was sent."""
    return Me(
        tenant_id=caller.tenant.name,
        timezone=caller.tenant.zone.key,
        currency=caller.tenant.currency,
        kind=caller.kind,
        credential=caller.credential,
        roles=list(caller.roles),
        scopes=None if caller.scopes is None else list(caller.scopes),
        user_id=caller.user_id,
        expires_at=caller.expires_at,
    )


async def create_token(services: Services, caller: Caller, request: TokenRequest) -> Token:
    """Exchange an agent or admin key for a token that is bound to one user.

    The token never exceeds the key's scopes, and ends when the key is revoked.
    """
    grant = await decide(services, caller, "tokens", user_id=request.user_id)
    if caller.kind != "key":
        raise await refuse(services, grant, "Only an API key can be exchanged for a token.")
    scopes = _narrowest(caller.scopes, grant.view.scopes, request.scopes)
    if request.scopes is not None and scopes != sorted(set(request.scopes)):
        raise await refuse(services, grant, "A token cannot have a scope that its key lacks.")
    await services.audit.record(grant.entry)
    expires_at = datetime.now(UTC) + timedelta(seconds=request.expires_in)
    claims = TokenClaims(caller.credential, request.user_id, None if scopes is None else tuple(scopes), expires_at)
    return Token(issue_token(services, claims), expires_at, request.user_id, scopes)


def _narrowest(*limits: Collection[str] | None) -> list[str] | None:
    given = [set(limit) for limit in limits if limit is not None]
    return sorted(set.intersection(*given)) if given else None


async def create_key(services: Services, caller: Caller, request: KeyRequest) -> NewKey:
    """Create an API key. Its secret is shown this once."""
    grant = await decide(services, caller, "create_key")
    async with services.database.writer() as db:
        key = await keys.create_key(
            db, grant.tenant, request.role, request.scopes or (), all_scopes=request.all_scopes, name=request.name
        )
    # Should this fail, nobody learns the secret.
    await services.audit.record(msgspec.structs.replace(grant.entry, item=key.key_id))
    return key


async def list_keys(services: Services, caller: Caller, request: KeysRequest) -> Page[Key]:
    """List the tenant's API keys, oldest first."""
    async with authorize(services, caller, "keys") as grant:
        pager = Pager(services, caller, "keys", request.limit)
        after = pager.position(request.cursor, tuple[datetime, str])
        async with services.database.reader(grant.tenant.id) as db:
            found = await keys.list_keys(db, grant.tenant, pager.wanted, after)
        return pager.page(found, lambda key: (key.created_at, key.key_id))


async def revoke_key(services: Services, caller: Caller, request: RevokeRequest) -> Key:
    """Revoke an API key, and with it the tokens that it was exchanged for."""
    item = request.key_id if _KEY_ID.fullmatch(request.key_id) else None  # and not a secret, pasted by mistake
    async with authorize(services, caller, "revoke_key", item=item) as grant, services.database.transaction() as db:
        key = await keys.revoke_key(db, grant.tenant, request.key_id)
    if key is None:
        raise NotFound("The tenant has no key with this `key_id`.")
    return key


ROUTES = [
    Route("GET", "/v1/me", who_am_i),
    Route("POST", "/v1/tokens", create_token),
    Route("POST", "/v1/keys", create_key),
    Route("GET", "/v1/keys", list_keys),
    Route("DELETE", "/v1/keys", revoke_key),
]
