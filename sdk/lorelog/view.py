"""One person's memory, cached on a device and kept in step with the server."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self, TypeVar

from lorelog.client import AsyncClient, Client
from lorelog.view_cache import PROFILE, Status, ViewCache, sets_status
from lorelog.view_follower import Follower, Mode, settled
from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.recall import Profile
from lorelog_schemas.api.wire import Page
from lorelog_schemas.changes import Change

T = TypeVar("T")
_ACTIONS = 100


class TargetState(NamedTuple):
    """`actions` are the person's newest events on the target. `latest` is the newest business action with a status."""

    target_id: str
    status: str | None
    latest: Action | None
    actions: list[Action]


class _View:
    def __init__(
        self,
        client: Client | AsyncClient,
        user_id: str | None = None,
        *,
        on_change: Callable[[Change], object] = lambda _: None,
        on_clear: Callable[[], object] = lambda: None,
        size: int = 10_000,
    ) -> None:
        """The callbacks are called once the cache is up to date. The client stays yours to close."""
        self._client = client if user_id is None else client.for_user(user_id)
        self._cache = ViewCache(size)
        self._follower = Follower(self._client, self._cache, on_change, on_clear)

    @property
    def mode(self) -> Mode:
        return self._follower.mode

    def invalidate(self, target_id: str) -> None:
        """For reading this device's own write at once, without waiting for its change to come back."""
        self._cache.drop(PROFILE, ("target", target_id), ("status", target_id))

    async def _target(self, target_id: str) -> TargetState:
        self._raise_crash()
        return await self._cache.read(("target", target_id), lambda: self._fetch_target(target_id))

    async def _status(self, target_id: str) -> str | None:
        async def fetch() -> Status | None:
            _, status, latest, _ = await self._target(target_id)
            return Status(latest.timestamp, latest.event_id, status) if latest and status else None

        self._raise_crash()
        known = await self._cache.read(("status", target_id), fetch)
        return known.status if known else None

    async def _profile(self) -> Profile:
        self._raise_crash()
        profile = await self._cache.read(PROFILE, self._fetch_profile)
        if _has_expired(profile):  # No change announces that.
            self._cache.drop(PROFILE)
            return await self._cache.read(PROFILE, self._fetch_profile)
        return profile

    async def _fetch_profile(self) -> Profile:
        return await settled(self._client.profile())

    async def _fetch_target(self, target_id: str) -> TargetState:
        """Not `/v1/targets`, which may show other people's events, whose changes never reach this view."""
        first: Page[Action] = await settled(self._client.actions(target_id=target_id, limit=_ACTIONS))
        page = first
        while not (latest := _first_with_status(page.items)) and page.next_cursor:
            page = await settled(self._client.actions(target_id=target_id, limit=1000, cursor=page.next_cursor))
        return TargetState(target_id, latest.status if latest else None, latest, first.items)

    def _raise_crash(self) -> None:
        if self._follower.crash is not None:
            raise self._follower.crash


class AsyncSyncedView(_View):
    """Takes an `AsyncClient`, and follows changes within `async with`."""

    async def __aenter__(self) -> Self:
        await self._follower.begin()
        self._task = asyncio.create_task(self._follower.run(asyncio.sleep))
        return self

    async def __aexit__(self, *_: object) -> None:
        self._follower.close()
        self._task.cancel()
        await asyncio.wait([self._task])

    async def target(self, target_id: str) -> TargetState:
        return await self._target(target_id)

    async def status(self, target_id: str) -> str | None:
        """The latest by event time."""
        return await self._status(target_id)

    async def profile(self) -> Profile:
        return await self._profile()


class SyncedView(_View):
    """Takes a `Client`, and follows changes in a thread within `with`. Threads may share one."""

    def __enter__(self) -> Self:
        _finish(self._follower.begin())
        self._closing = threading.Event()
        following = self._follower.run(self._closing.wait)
        threading.Thread(target=_finish, args=(following,), name="lorelog-view", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        """Does not wait for the thread, which ends at the stream's next heartbeat."""
        self._follower.close()
        self._closing.set()

    def target(self, target_id: str) -> TargetState:
        return _finish(self._target(target_id))

    def status(self, target_id: str) -> str | None:
        """The latest by event time."""
        return _finish(self._status(target_id))

    def profile(self) -> Profile:
        return _finish(self._profile())


def _first_with_status(actions: list[Action]) -> Action | None:
    return next((action for action in actions if sets_status(action.action_type, action.status)), None)


def _has_expired(profile: Profile) -> bool:
    unsure = [asked.preference or asked.fact for asked in profile.needs_confirmation]
    versions, now = [*profile.preferences, *profile.facts, *unsure], datetime.now(UTC)
    return any(version and version.valid_until and version.valid_until <= now for version in versions)


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    coroutine.close()
    raise TypeError("SyncedView takes a Client and plain functions. With async ones, use AsyncSyncedView.")
