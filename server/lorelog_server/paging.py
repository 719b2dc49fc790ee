"""Keyset paging with sealed cursors."""

from collections.abc import Callable
from typing import TypeVar

from lorelog_schemas.api.wire import Page
from lorelog_server.access.caller import Caller
from lorelog_server.services import Services

T = TypeVar("T")


class Pager:
    """A cursor holds a position and no rights. It is good for one list of one tenant."""

    def __init__(self, services: Services, caller: Caller, name: str, limit: int) -> None:
        self._sealer = services.sealer
        self._purpose = f"{name}/{caller.tenant.id}"
        self._limit = limit
        self.wanted = limit + 1  # One more shows whether another page follows.

    def position(self, cursor: str | None, kind: type[T]) -> T | None:
        return None if cursor is None else self._sealer.open(self._purpose, cursor, kind)

    def page(self, found: list[T], position_of: Callable[[T], object], more: bool = False) -> Page[T]:
        items = found[: self._limit]
        more = more or len(found) > self._limit
        return Page(items, self._sealer.seal(self._purpose, position_of(items[-1])) if more else None)
