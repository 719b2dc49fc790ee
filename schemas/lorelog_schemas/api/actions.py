"""Stored events, and the filters that choose among them."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from lorelog_schemas.api.wire import Amount, Cursor, Limit, Request, Time
from lorelog_schemas.events import Id, Label

_SOME = msgspec.Meta(min_length=1, max_length=1000)
Ids = Id | Annotated[list[Id], _SOME]
Labels = Label | Annotated[list[Label], _SOME]


class Filters(Request, kw_only=True):
    """All that are given must hold. A list matches any of its values."""

    event_id: Ids | None = None
    action_type: Labels | None = None
    target_id: Ids | None = None
    status: Labels | None = None
    scope: Labels | None = None
    session_id: Ids | None = None
    currency: Labels | None = None
    since: Time | None = None
    until: Time | None = None
    amount_gte: Decimal | None = None
    amount_lte: Decimal | None = None
    metadata: Annotated[dict[str, Any], msgspec.Meta(description="The event's metadata contains this.")] | None = None


class ActionsRequest(Filters, kw_only=True):
    user_id: Id | None = None
    limit: Limit = 50
    cursor: Cursor | None = None


class Action(msgspec.Struct):
    """A stored event. `user_id` is the id that it arrived under."""

    event_id: str
    tenant_id: str
    user_id: str
    action_type: str
    timestamp: datetime
    target_id: str | None
    status: str | None
    amount: Amount | None
    currency: str | None
    text: str | None
    session_id: str | None
    scope: str
    metadata: dict[str, Any]
