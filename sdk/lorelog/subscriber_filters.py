"""What a subscriber has handled lately, as digests. A filter may forget, which costs a repeat and never a loss."""

import logging
import time
from collections.abc import Sequence
from typing import Protocol

log = logging.getLogger(__name__)
_REDIS_SECONDS = 2
_REST_SECONDS = 10


class DuplicateFilter(Protocol):
    async def known(self, digests: Sequence[bytes]) -> set[bytes]: ...
    async def add(self, digest: bytes) -> None: ...
    async def aclose(self) -> None: ...


class LocalFilter:
    """Remembers at least the last `size`. The default is well above what one failure of the sender can repeat."""

    def __init__(self, size: int = 200_000) -> None:
        self._size = size
        self._newer: set[bytes] = set()
        self._older: set[bytes] = set()

    async def known(self, digests: Sequence[bytes]) -> set[bytes]:
        return self._newer.intersection(digests) | self._older.intersection(digests)

    async def add(self, digest: bytes) -> None:
        if len(self._newer) >= self._size:
            self._newer, self._older = set(), self._newer
        self._newer.add(digest)

    async def aclose(self) -> None:
        pass


class RedisFilter:
    """Shared by replicas, and outlives them. While Redis is down the subscriber goes on, and may see repeats."""

    def __init__(self, url: str, seconds: int = 3600) -> None:
        try:
            from redis import RedisError
            from redis.asyncio import Redis
        except ImportError as error:
            raise ImportError("RedisFilter needs the `redis` extra: pip install 'lorelog[redis]'") from error
        self._redis = Redis.from_url(url, socket_timeout=_REDIS_SECONDS, socket_connect_timeout=_REDIS_SECONDS)
        self._errors = RedisError, OSError
        self._seconds = seconds
        self._rest_until = 0.0
        self._local = LocalFilter()

    async def known(self, digests: Sequence[bytes]) -> set[bytes]:
        known = await self._local.known(digests)
        if digests and time.monotonic() >= self._rest_until:
            try:
                marks = await self._redis.mget([_key(digest) for digest in digests])
                known.update(digest for digest, mark in zip(digests, marks, strict=True) if mark is not None)
            except self._errors as error:
                self._rest(error)
        return known

    async def add(self, digest: bytes) -> None:
        await self._local.add(digest)
        if time.monotonic() >= self._rest_until:
            try:
                await self._redis.set(_key(digest), 1, ex=self._seconds)
            except self._errors as error:
                self._rest(error)

    async def aclose(self) -> None:
        await self._redis.aclose()

    def _rest(self, error: Exception) -> None:
        log.warning("Redis does not answer (%s), so a change may be handled twice", type(error).__name__)
        self._rest_until = time.monotonic() + _REST_SECONDS


def _key(digest: bytes) -> str:
    return f"lorelog:handled:{digest.hex()}"
