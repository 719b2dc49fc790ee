"""Sealed profiles in Redis. Whatever goes wrong here is a miss, and never an error."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from hashlib import blake2b
from typing import TYPE_CHECKING, Self, TypeVar

from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Seconds, Section, Settings
from lorelog_sinks.postgres.installation import Installation

if TYPE_CHECKING:
    from redis.asyncio import Redis

T = TypeVar("T")
log = logging.getLogger(__name__)

_DROP_SECONDS = 10
# One hash for a person: its field `state` names their handle and version, and each other field is one permission's.
_PUT = """
if redis.call('hget', KEYS[1], 'state') ~= ARGV[1] or redis.call('hlen', KEYS[1]) > 32 then
    redis.call('del', KEYS[1])
end
redis.call('hset', KEYS[1], 'state', ARGV[1], ARGV[2], ARGV[3])
return redis.call('expire', KEYS[1], ARGV[4])
"""


class CacheSettings(Section, frozen=True):
    redis_timeout: Seconds = 0.25
    redis_pause: Seconds = 5  # without Redis, after it has failed


class ProfileCache:
    """Keys and fields are keyed hashes, so they show no user, scope or text."""

    def __init__(self, settings: Settings, installation: Installation) -> None:
        from redis.asyncio import BlockingConnectionPool, Redis  # only if there is one: it is slow to import

        self._options = settings.section(CacheSettings)
        self._installation = installation
        self._paused_until = 0.0
        try:
            self._redis = Redis.from_pool(BlockingConnectionPool.from_url(settings.redis_url, max_connections=32))
        except ValueError:
            raise Halt("LORELOG_REDIS_URL must be a URL that begins redis://, rediss:// or unix://") from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._attempt(lambda redis: redis.aclose(), self._options.redis_timeout)

    async def get(self, tenant: int, uid: int, state: str, permission: str) -> str | None:
        key, field = self._key(tenant, uid), self._hash(f"{state} {permission}")
        found = await self._unless_paused(lambda redis: redis.hget(key, field))
        return found.decode("latin-1") if isinstance(found, bytes) else None

    async def put(self, tenant: int, uid: int, state: str, permission: str, sealed: str, seconds: int) -> bool:
        """Also drops what was kept for another state. False if nothing was sent."""
        arguments = self._key(tenant, uid), self._hash(state), self._hash(f"{state} {permission}"), sealed, str(seconds)
        sent = time.monotonic() >= self._paused_until
        await self._unless_paused(lambda redis: redis.eval(_PUT, 1, *arguments))
        return sent

    async def drop(self, tenant: int, uids: Collection[int] | None) -> bool:
        """Without `uids`, the whole tenant's. False if Redis did not answer."""

        async def delete(redis: "Redis") -> bool:
            if uids is None:
                async for key in redis.scan_iter(f"{self._prefix(tenant)}*", count=1000):
                    await redis.delete(key)
            elif uids:
                await redis.delete(*(self._key(tenant, uid) for uid in uids))
            return True

        return bool(await self._attempt(delete, _DROP_SECONDS if uids is None else 4 * self._options.redis_timeout))

    async def _unless_paused(self, command: Callable[["Redis"], Awaitable[T]]) -> T | None:
        if time.monotonic() < self._paused_until:
            return None
        return await self._attempt(command, self._options.redis_timeout)

    async def _attempt(self, command: Callable[["Redis"], Awaitable[T]], seconds: float) -> T | None:
        from redis import RedisError

        try:
            async with asyncio.timeout(seconds):
                return await command(self._redis)
        except (RedisError, OSError) as error:
            if time.monotonic() >= self._paused_until:
                log.warning("Redis fails (%s); profiles come from PostgreSQL meanwhile", type(error).__name__)
            self._paused_until = time.monotonic() + self._options.redis_pause
            return None

    def _prefix(self, tenant: int) -> str:
        return f"lorelog:{self._installation.name}:profile:{tenant}:"

    def _key(self, tenant: int, uid: int) -> str:
        return self._prefix(tenant) + self._hash(str(uid))

    def _hash(self, text: str) -> str:
        return blake2b(text.encode(), key=self._installation.hash_key, digest_size=16, person=b"cache").hexdigest()
