"""Keeps a view's cache in step with the server: by the stream while that works, and by polling while it does not."""

import copy
import inspect
import logging
import random
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Literal, TypeVar

import msgspec

from lorelog.client import AsyncClient, Client
from lorelog.errors import CallError, Gone, ServerError
from lorelog.sse import FrameReader
from lorelog.view_cache import ViewCache
from lorelog_schemas.api.changes import HEARTBEAT_SECONDS, NOW, ChangePage
from lorelog_schemas.api.wire import MAX_PAGE, decoder
from lorelog_schemas.changes import Change
from lorelog_schemas.errors import Rejected, Unavailable

T = TypeVar("T")
Mode = Literal["connecting", "push", "poll", "offline", "refused", "closed"]
log = logging.getLogger(__name__)
FIRST_PAUSE, LONGEST_PAUSE = 1, 30
_SILENCE = 3 * HEARTBEAT_SECONDS
_STEADY_SECONDS = 5  # A stream that breaks sooner has not recovered.


async def settled(result: T | Awaitable[T]) -> T:
    """With a blocking client nothing is ever suspended, so the same code runs without an event loop."""
    return await result if inspect.isawaitable(result) else result


def pause_after(failures: int) -> float:
    return min(FIRST_PAUSE * 2.0 ** min(failures, 10) * random.uniform(1, 1.25), LONGEST_PAUSE)


class Follower:
    def __init__(
        self,
        client: Client | AsyncClient,
        cache: ViewCache,
        on_change: Callable[[Change], object],
        on_clear: Callable[[], object],
    ) -> None:
        self._client = copy.copy(client)
        self._client.retries = 0  # The pauses are ours.
        self._cache = cache
        self._on_change = on_change
        self._on_clear = on_clear
        self._cursor = NOW
        self._failures = 0
        self._closed = False
        self._mode: Mode = "connecting"
        self.crash: BaseException | None = None

    @property
    def mode(self) -> Mode:
        return "closed" if self._closed else self._mode

    async def begin(self) -> None:
        """Takes a cursor before anything is fetched. Only a refusal is raised: an outage is waited out."""
        try:
            await self._poll()
        except Unavailable:
            self._mode = "offline"

    def close(self) -> None:
        self._closed = True
        self._cache.set_live(False)

    async def run(self, sleep: Callable[[float], object]) -> None:
        try:
            while not self._closed:
                await self._attempt(self._push)
                asked = 0 if self._closed else await self._attempt(self._fall_back)
                await settled(sleep(max(pause_after(self._failures), min(asked, LONGEST_PAUSE))))
                self._failures += 1
        except BaseException as error:
            if not self._closed:
                self.crash = error
                raise
        finally:
            self.close()

    async def _attempt(self, step: Callable[[], Awaitable[None]]) -> float:
        """Returns the seconds that the server asked us to wait."""
        try:
            await step()
        except Gone:
            self._cursor, self._failures = NOW, 0
            await self._suspend()
        except (Rejected, Unavailable) as error:
            log.info("the view cannot follow changes: %s", error)
            if step == self._fall_back:  # A proxy may refuse streams alone, so polling has the last word.
                self._mode = "refused" if isinstance(error, Rejected) else "offline"
                if isinstance(error, Rejected):
                    await self._suspend()
            return (error.retry_after or 0) if isinstance(error, CallError) else 0
        return 0

    async def _push(self) -> None:
        reader, opened_at = FrameReader(), None
        try:
            async with aclosing(self._pieces()) as pieces:
                async for piece in pieces:
                    if self._closed:
                        return
                    for cursor, data in reader.feed(piece):
                        if data is not None:
                            await self._apply(_decode(data))
                        if cursor is not None:
                            await self._reach(cursor)
                            self._mode, opened_at = "push", opened_at or time.monotonic()
        finally:
            if opened_at is not None and time.monotonic() - opened_at > _STEADY_SECONDS:
                self._failures = 0

    async def _pieces(self) -> AsyncGenerator[bytes, None]:
        client = self._client
        request = "/v1/changes/stream", {"user_id": client.user_id, "cursor": self._cursor}
        if isinstance(client, AsyncClient):
            async with client.stream(*request, timeout=_SILENCE) as arriving:
                async for piece in arriving:
                    yield piece
        else:
            with client.stream(*request, timeout=_SILENCE) as blocking:
                for piece in blocking:
                    yield piece

    async def _fall_back(self) -> None:
        await self._poll()
        self._mode = "poll"

    async def _poll(self) -> None:
        while not self._closed:
            page: ChangePage = await settled(self._client.changes(cursor=self._cursor, limit=MAX_PAGE))
            for change in page.items:
                await self._apply(change)
                self._failures = 0  # More are likely to follow.
            await self._reach(page.next_cursor)
            if not page.more:
                return

    async def _apply(self, change: Change) -> None:
        if self._closed:
            return
        if self._cache.apply(change):
            await settled(self._on_clear())
        await settled(self._on_change(change))

    async def _reach(self, cursor: str) -> None:
        blind, self._cursor = self._cursor == NOW and self._mode != "connecting", cursor
        self._cache.set_live(not self._closed)
        if blind and not self._closed:  # What was read without a cursor may have changed unnoticed.
            await settled(self._on_clear())

    async def _suspend(self) -> None:
        if self._cache.set_live(False):
            await settled(self._on_clear())


def _decode(data: bytes) -> Change:
    try:
        change: Change = decoder(Change).decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ServerError(f"The stream holds something other than changes: {error}") from None
    return change
