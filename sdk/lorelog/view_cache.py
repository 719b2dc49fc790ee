"""What a synced view has fetched, and what each change does to it."""

import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import NamedTuple, TypeVar, cast

from lorelog_schemas.changes import FORGOTTEN, Change
from lorelog_schemas.events import PERSONAL_TYPES
from lorelog_schemas.hints import IDENTITY_TYPES

T = TypeVar("T")
Key = tuple[str, str | None]  # a kind, and a target
PROFILE: Key = "profile", None


class Status(NamedTuple):
    """Orders as the server orders events."""

    timestamp: datetime
    event_id: str
    status: str


def sets_status(action_type: str, status: str | None) -> bool:
    """As in `/v1/targets`: a model may write a note that says "approved", and that approves nothing."""
    return status is not None and action_type not in PERSONAL_TYPES


class _Fetching:
    """Holds an item's place. A change removes it, and so keeps out an answer that may be older than the change."""


class ViewCache:
    """Threads may share one. It keeps nothing while it is not `live`: no change would reach it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._items: OrderedDict[Key, object] = OrderedDict()
        self._lock = threading.Lock()
        self._live = False

    async def read(self, key: Key, fetch: Callable[[], Awaitable[T]]) -> T:
        with self._lock:
            held = self._items.setdefault(key, _Fetching()) if self._live else _Fetching()
            if self._live:
                self._items.move_to_end(key)
                if len(self._items) > self._size:
                    self._items.popitem(last=False)
        if not isinstance(held, _Fetching):
            return cast(T, held)
        value = await fetch()
        with self._lock:
            if self._items.get(key) is held:
                self._items[key] = value
        return value

    def apply(self, change: Change) -> bool:
        """Returns whether it dropped everything."""
        if change.type in IDENTITY_TYPES or (change.type == FORGOTTEN and change.target_id is None):
            self.clear()
            return True
        key = "status", change.target_id
        with self._lock:
            self._items.pop(PROFILE, None)
            self._items.pop(("target", change.target_id), None)
            if change.type == FORGOTTEN or isinstance(self._items.get(key), _Fetching):
                self._items.pop(key, None)
            elif sets_status(change.type, change.status) and key in self._items:
                # Only what was fetched can be brought up to date: alone, this change may be a late one.
                known, new = self._items[key], Status(change.timestamp, change.event_id or "", change.status or "")
                self._items[key] = max(known, new) if isinstance(known, Status) else new
        return False

    def drop(self, *keys: Key) -> None:
        with self._lock:
            for key in keys:
                self._items.pop(key, None)

    def clear(self) -> None:
        with self._lock:
            self._items.clear()

    def set_live(self, live: bool) -> bool:
        """Returns whether that is a change."""
        with self._lock:
            was, self._live = self._live, live
            if not live:
                self._items.clear()
        return was != live
