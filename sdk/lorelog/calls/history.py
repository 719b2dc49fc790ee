"""What happened: events, search among them, and changes."""

from typing import Unpack

from lorelog.calls.arguments import Filters, PagedFilters, Paging
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.changes import ChangePage, Ticket
from lorelog_schemas.api.search import SearchResult
from lorelog_schemas.api.wire import Page


class History(Caller):
    @call
    def actions(self, *, user_id: str | None = None, **filters: Unpack[PagedFilters]) -> Steps[Page[Action]]:
        """A page of stored events, newest first."""
        return self._get("/v1/actions", Page[Action], user_id=self._user(user_id), **filters)

    @call
    def search(
        self,
        query: str | None = None,
        *,
        user_id: str | None = None,
        like_event_id: str | None = None,
        like_target_id: str | None = None,
        limit: int | None = None,
        min_certainty: float | None = None,
        rerank: bool | None = None,
        **filters: Unpack[Filters],
    ) -> Steps[SearchResult]:
        """The memories that bear on a query, or are like an event or a target. None, if nothing is relevant."""
        return self._ask(
            "/v1/search",
            SearchResult,
            user_id=self._user(user_id),
            query=query,
            like_event_id=like_event_id,
            like_target_id=like_target_id,
            limit=limit,
            min_certainty=min_certainty,
            rerank=rerank,
            **filters,
        )

    @call
    def changes(self, *, user_id: str | None = None, **paging: Unpack[Paging]) -> Steps[ChangePage]:
        """A page of a person's changes, oldest first. Raises `Gone` if the cursor is of no more use."""
        return self._get("/v1/changes", ChangePage, user_id=self._user(user_id), **paging)

    @call
    def create_ticket(self, *, user_id: str | None = None) -> Steps[Ticket]:
        """A ticket with which a browser's EventSource can open the user's stream of changes."""
        return self._ask("/v1/changes/ticket", Ticket, user_id=self._user(user_id))
