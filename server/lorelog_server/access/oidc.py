"""Checks OpenID Connect tokens against their tenant's issuer, audience and keys."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import aiohttp
import jwt

from lorelog_schemas.errors import Rejected, Unavailable
from lorelog_schemas.events import MAX_ID_LENGTH, Tenant
from lorelog_schemas.jsontext import UNSTORABLE
from lorelog_server.access.caller import Caller
from lorelog_server.errors import Unauthenticated
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.oidc import Options, Provider, find_providers

log = logging.getLogger(__name__)

# No HMAC and no `none`: whoever knows a public key must not be able to sign.
ALGORITHMS = {
    "RSA": ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    "EC": ("ES256", "ES384", "ES512"),
    "OKP": ("EdDSA",),
}
CLOCK_SKEW = 60  # for `nbf` and `iat`; a token never outlives its `exp`
KEYS_FRESH = 300
KEYS_RETRY = 10  # so that tokens with made-up key ids cannot flood the provider
KEYS_USABLE = 3600  # while the provider is down


def signing_keys(jwks: object) -> list[jwt.PyJWK]:
    """The public signing keys of a JSON Web Key Set."""
    entries = jwks.get("keys") if isinstance(jwks, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise Rejected('A key set is a JSON object with a list of "keys".')
    if any("d" in entry or "k" in entry for entry in entries):
        raise Rejected("The key set holds a private or shared key. Give the public keys alone.")
    usable = [entry for entry in entries if str(entry.get("kty")) in ALGORITHMS and entry.get("use", "sig") == "sig"]
    try:
        return list(jwt.PyJWKSet(usable).keys)
    except (jwt.PyJWTError, ValueError, TypeError):
        raise Rejected("The key set holds no valid RSA, EC or Ed25519 key for signing.") from None


async def fetch_json(url: str) -> Any:
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=5), raise_for_status=True) as session,
            session.get(url, allow_redirects=False) as response,
        ):
            return await response.json(content_type=None)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Unavailable(f"The identity provider does not answer: {url} gave {type(error).__name__}") from error


@dataclass
class _KeySet:
    keys: list[jwt.PyJWK] = field(default_factory=list)
    fetched_at: float = float("-inf")
    tried_at: float = float("-inf")
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def named(self, key_id: object) -> list[jwt.PyJWK]:
        return [key for key in self.keys if key_id is None or key.key_id in (key_id, None)]


class OidcVerifier:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._key_sets: defaultdict[str, _KeySet] = defaultdict(_KeySet)

    async def verify(self, token: str) -> Caller:
        try:
            unverified = jwt.decode_complete(token, options={"verify_signature": False})
            tenant, provider = await self._provider(unverified["payload"])
            keys = await self._keys(provider, unverified["header"].get("kid"))
            claims = _verified_claims(token, unverified["header"].get("alg"), keys, provider)
            expires_at = datetime.fromtimestamp(int(claims["exp"]), UTC)
        except jwt.PyJWTError as error:
            raise Unauthenticated(f"The token is not valid ({type(error).__name__}).") from None
        except (ValueError, TypeError, OverflowError, OSError, RecursionError):
            raise Unauthenticated("The token is malformed.") from None
        if expires_at <= datetime.now(UTC):
            raise Unauthenticated("The token has expired.")
        options = provider.options
        return Caller(
            tenant=tenant,
            kind="oidc",
            credential=provider.id,
            roles=_roles(claims, options),
            scopes=None if options.scopes is None else tuple(options.scopes),
            user_id=_user_id(claims, options),
            expires_at=expires_at,
        )

    async def _provider(self, claims: dict[str, Any]) -> tuple[Tenant, Provider]:
        issuer, audience = claims.get("iss", ""), claims.get("aud")
        audiences: list[Any] = audience if isinstance(audience, list) else [audience]
        found = []
        if all(_is_name(name) for name in (issuer, *audiences)):
            async with self._database.writer() as db:
                found = await find_providers(db, issuer, audiences)
        if len(found) != 1:
            raise Unauthenticated("The token's issuer and audience do not name exactly one tenant.")
        return found[0]

    async def _keys(self, provider: Provider, key_id: object) -> list[jwt.PyJWK]:
        known = self._key_sets[provider.id]
        if provider.options.jwks_url is None:
            known.keys = known.keys or signing_keys(provider.options.jwks)
        elif time.monotonic() - known.fetched_at > KEYS_FRESH or not known.named(key_id):
            async with known.lock:
                await _refresh(known, provider.options.jwks_url)
        return known.named(key_id)


async def _refresh(known: _KeySet, url: str) -> None:
    if time.monotonic() - known.tried_at > KEYS_RETRY:
        try:
            known.keys, known.fetched_at = signing_keys(await fetch_json(url)), time.monotonic()
        except (Unavailable, Rejected) as error:
            log.warning("an identity provider's keys could not be refreshed: %s", error)
        known.tried_at = time.monotonic()
    if time.monotonic() - known.fetched_at > KEYS_USABLE:
        raise Unavailable("The identity provider's keys cannot be fetched")


def _verified_claims(token: str, algorithm: Any, keys: list[jwt.PyJWK], provider: Provider) -> dict[str, Any]:
    for key in keys:
        if algorithm in ALGORITHMS[str(key.key_type)]:
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
                return jwt.decode(
                    token,
                    key.key,
                    algorithms=[algorithm],
                    issuer=provider.issuer,
                    audience=provider.audience,
                    leeway=CLOCK_SKEW,
                    options={"require": ["exp", "iss", "aud"]},
                )
    raise jwt.InvalidSignatureError


def _claim(claims: dict[str, Any], name: str) -> Any:
    """A claim by its whole name, or else by a dotted path such as `realm_access.roles`."""
    if name in claims:
        return claims[name]
    value: Any = claims
    for part in name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _user_id(claims: dict[str, Any], options: Options) -> str:
    value = _claim(claims, options.user_claim)
    subject = str(value) if type(value) is int else value
    if not (_is_name(subject) and _is_name(user_id := options.user_prefix + subject)):
        raise Unauthenticated(f"The token's claim `{options.user_claim}` does not hold a user id.")
    if options.user_claim == "email" and claims.get("email_verified") in (False, "false"):
        raise Unauthenticated("The token's e-mail address is not verified.")
    return str(user_id)


def _roles(claims: dict[str, Any], options: Options) -> tuple[str, ...]:
    value = _claim(claims, options.role_claim)
    held = value if isinstance(value, list) else [value]
    return ("user", *sorted({role for name, role in options.roles.items() if name in held}))


def _is_name(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) <= MAX_ID_LENGTH and not UNSTORABLE.search(value)
