"""Exact answers: totals, durations, and the state of a target."""

from datetime import datetime
from typing import Annotated

import msgspec

from lorelog_schemas.api.actions import Action, Filters, Labels
from lorelog_schemas.api.wire import Amount, Cursor, Limit, Request
from lorelog_schemas.events import Id

GroupBy = Annotated[
    str,
    msgspec.Meta(
        max_length=600,
        description="`day`, `week`, `month`, `quarter` or `year` in the tenant's time zone; or `action_type`, "
        "`status`, `target_id`, `scope`, `session_id`, `currency`, `user_id` or `metadata.NAME`.",
        examples=["month"],
    ),
]
Groups = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


class AggregateRequest(Filters, kw_only=True):
    user_id: Id | None = None
    last: Annotated[int, msgspec.Meta(ge=1, le=10**9, description="Only the newest N that match.")] | None = None
    group_by: GroupBy | None = None
    limit: Groups = 10_000
    cursor: Cursor | None = None


class Total(msgspec.Struct):
    """One group in one currency. `count` includes events without an amount, and the other figures do not."""

    key: str | None
    currency: str | None
    count: int
    sum: Amount | None
    avg: Amount | None
    min: Amount | None
    max: Amount | None
    since: datetime | None = None  # the bounds of a calendar period
    until: datetime | None = None


class Totals(msgspec.Struct):
    """`count` is that of all matching events, in any group, currency or page."""

    items: list[Total]
    count: int
    next_cursor: str | None = None


class InsightsRequest(Filters, kw_only=True):
    """The filters and `group_by` apply to the event that ends each span."""

    from_action: Labels
    to_action: Labels
    from_status: Labels | None = None
    to_status: Labels | None = None
    user_id: Id | None = None
    group_by: GroupBy | None = None
    limit: Groups = 10_000
    cursor: Cursor | None = None


class Durations(msgspec.Struct):
    key: str | None
    count: int
    avg_seconds: float
    p50_seconds: float
    p95_seconds: float
    min_seconds: float
    max_seconds: float
    change_seconds: float | None = None  # of the mean, since the previous calendar period that has any
    since: datetime | None = None
    until: datetime | None = None


class Insights(msgspec.Struct):
    """`count` is that of all spans, in any group or page."""

    items: list[Durations]
    count: int
    next_cursor: str | None = None


class TargetRequest(Request, kw_only=True):
    target_id: Id
    user_id: Id | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class Target(msgspec.Struct):
    """`items` is the timeline, newest first. `status` is that of `latest`, the newest event that has one."""

    target_id: str
    status: str | None
    latest: Action | None
    items: list[Action]
    next_cursor: str | None = None
