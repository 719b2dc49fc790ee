"""The types of arguments that many calls share."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, TypedDict

Time = datetime | date | str | int | float  # Without an offset it is in the tenant's time zone.
Money = Decimal | int | str | float
OneOf = str | Sequence[str]


class Filters(TypedDict, total=False):
    """All that are given must hold. `since` is inclusive, and `until` exclusive."""

    event_id: OneOf | None
    action_type: OneOf | None
    target_id: OneOf | None
    status: OneOf | None
    scope: OneOf | None
    session_id: OneOf | None
    currency: OneOf | None
    since: Time | None
    until: Time | None
    amount_gte: Money | None
    amount_lte: Money | None
    metadata: dict[str, Any] | None


class Paging(TypedDict, total=False):
    limit: int | None
    cursor: str | None


class PagedFilters(Filters, Paging, total=False):
    pass


class EventFields(TypedDict, total=False):
    """`event_id` and `timestamp` are made if left out. Give an id if the same intent may reach you twice."""

    user_id: str | None
    event_id: str | None
    timestamp: Time | None
    scope: str | None
    session_id: str | None
    target_id: str | None
    metadata: dict[str, Any] | None
