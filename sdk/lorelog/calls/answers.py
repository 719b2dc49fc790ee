"""Exact answers: totals, durations, and the state of a target."""

from typing import Unpack

from lorelog.calls.arguments import OneOf, PagedFilters, Paging
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.answers import Insights, Target, Totals


class Answers(Caller):
    @call
    def aggregate(
        self,
        *,
        user_id: str | None = None,
        group_by: str | None = None,
        last: int | None = None,
        **filters: Unpack[PagedFilters],
    ) -> Steps[Totals]:
        """Counts and sums for each group and currency. `last` takes only the newest so many events."""
        return self._ask("/v1/aggregate", Totals, user_id=self._user(user_id), group_by=group_by, last=last, **filters)

    @call
    def insights(
        self,
        from_action: OneOf,
        to_action: OneOf,
        *,
        user_id: str | None = None,
        from_status: OneOf | None = None,
        to_status: OneOf | None = None,
        group_by: str | None = None,
        **filters: Unpack[PagedFilters],
    ) -> Steps[Insights]:
        """How long it takes from one action on a target to another."""
        return self._ask(
            "/v1/insights",
            Insights,
            user_id=self._user(user_id),
            from_action=from_action,
            to_action=to_action,
            from_status=from_status,
            to_status=to_status,
            group_by=group_by,
            **filters,
        )

    @call
    def target(self, target_id: str, *, user_id: str | None = None, **paging: Unpack[Paging]) -> Steps[Target]:
        """A target's latest status, and a page of its timeline."""
        return self._get("/v1/targets", Target, target_id=target_id, user_id=self._user(user_id), **paging)
