"""Linked identities, export, forgetting and erasure."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from lorelog_schemas.api.wire import Cursor, Limit, Request
from lorelog_schemas.events import Id, Label

EXPORT_MARK = "memory.kind"  # the field that marks a line of an export as something other than an event
Step = Literal["rows", "dead_letters", "vectors", "caches", "journal", "notifications"]


class PersonRequest(Request, kw_only=True):
    user_id: Id | None = None


class LinkRequest(Request, kw_only=True):
    user_id: Id
    other_id: Id


class Identities(msgspec.Struct):
    """All ids of one person. An unknown user has no `person`, and only the id that was asked for."""

    person: str | None
    version: int
    user_ids: list[str]


class EraseRequest(Request, kw_only=True):
    user_id: Id


class EraseTenantRequest(Request, kw_only=True):
    confirm: Annotated[Id, msgspec.Meta(description="The tenant's name.")]


class ForgetRequest(Request, kw_only=True):
    """Give `event_id` or `target_id`. `action_type` narrows either."""

    user_id: Id | None = None
    event_id: Id | Annotated[list[Id], msgspec.Meta(min_length=1, max_length=1000)] | None = None
    target_id: Id | None = None
    action_type: Label | None = None


class ReceiptsRequest(Request, kw_only=True):
    receipt_id: Label | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class Receipt(msgspec.Struct):
    """The counts say what has been removed. What is `pending` finishes by itself; what `remains` is out of reach."""

    receipt_id: str
    kind: Literal["person", "tenant", "memories", "expiry"]
    status: Literal["done", "pending"]
    requested_at: datetime
    finished_at: datetime | None
    identities: int
    events: int
    dead_letters: int
    pending: list[Step]
    remains: list[str]


class Forgotten(msgspec.Struct):
    """There is no receipt if all had been forgotten before."""

    forgotten: int
    receipt: Receipt | None
