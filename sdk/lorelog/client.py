"""The two clients. Only iteration is written for each; the calls are in `lorelog.calls`."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar

from lorelog.calls.administration import Administration
from lorelog.calls.answers import Answers
from lorelog.calls.documents import Documents
from lorelog.calls.history import History
from lorelog.calls.knowledge import Knowledge
from lorelog.calls.privacy import Privacy
from lorelog.calls.recall import Recalling
from lorelog.calls.webhooks import Webhooks
from lorelog.calls.writing import Writing
from lorelog.transport import Awaiting, Blocking
from lorelog_schemas.api.changes import ChangePage
from lorelog_schemas.api.wire import decoder

P = ParamSpec("P")
T = TypeVar("T", covariant=True)


class Paged(Protocol[T]):
    @property
    def items(self) -> Sequence[T]: ...
    @property
    def next_cursor(self) -> str | None: ...


class _Calls(Writing, History, Answers, Recalling, Knowledge, Documents, Privacy, Administration, Webhooks):
    pass


class Client(_Calls, Blocking):
    """Calls the API, and blocks. Threads may share one."""

    def paginate(self, listing: Callable[P, Paged[T]], /, *args: P.args, **options: P.kwargs) -> Iterator[T]:
        """The items of every page: `client.paginate(client.actions, since="2026-01-01")`. `limit` is a page's size."""
        while True:
            page = listing(*args, **options)
            yield from page.items
            if _is_last(page):
                return
            options["cursor"] = page.next_cursor

    def export(self, user_id: str | None = None) -> Iterator[dict[str, Any]]:
        """All that is stored of a person, as it arrives. Records with the field `memory.kind` are not events."""
        lines = _JsonLines()
        with self.stream("/v1/export", {"user_id": self._user(user_id)}) as pieces:
            for piece in pieces:
                yield from lines.feed(piece)


class AsyncClient(_Calls, Awaiting):
    """Has the calls of `Client` as coroutines. Use it within one event loop."""

    async def paginate(
        self, listing: Callable[P, Awaitable[Paged[T]]], /, *args: P.args, **options: P.kwargs
    ) -> AsyncIterator[T]:
        """The items of every page: `client.paginate(client.actions, since="2026-01-01")`. `limit` is a page's size."""
        while True:
            page = await listing(*args, **options)
            for item in page.items:
                yield item
            if _is_last(page):
                return
            options["cursor"] = page.next_cursor

    async def export(self, user_id: str | None = None) -> AsyncIterator[dict[str, Any]]:
        """All that is stored of a person, as it arrives. Records with the field `memory.kind` are not events."""
        lines = _JsonLines()
        async with self.stream("/v1/export", {"user_id": self._user(user_id)}) as pieces:
            async for piece in pieces:
                for record in lines.feed(piece):
                    yield record


class _JsonLines:
    """Splits at line feeds alone. httpx also splits at U+2028, which a text may hold."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, piece: bytes) -> list[dict[str, Any]]:
        whole, _, self._rest = (self._rest + piece).rpartition(b"\n")
        return decoder(dict[str, Any]).decode_lines(whole)


def _is_last(page: Paged[object]) -> bool:
    return not page.more if isinstance(page, ChangePage) else page.next_cursor is None
