"""Following one person's changes."""

from datetime import datetime
from typing import Annotated

import msgspec

from lorelog_schemas.api.wire import Limit, Request
from lorelog_schemas.changes import Change
from lorelog_schemas.events import Id

NOW = "now"
HEARTBEAT_SECONDS = 15
ChangeCursor = Annotated[
    str, msgspec.Meta(min_length=1, description="Left out: from the start. `now`: only what is yet to come.")
]


class ChangesRequest(Request, kw_only=True):
    user_id: Id | None = None
    cursor: ChangeCursor | None = None
    limit: Limit = 100


class ChangePage(msgspec.Struct):
    """`more` says that further changes may be waiting already."""

    items: list[Change]
    next_cursor: str
    more: bool


class StreamRequest(Request, kw_only=True):
    """`ticket` stands in for the `Authorization` header, which a browser's EventSource cannot send."""

    user_id: Id | None = None
    cursor: ChangeCursor | None = None
    ticket: Annotated[str, msgspec.Meta(min_length=1)] | None = None


class TicketRequest(Request, kw_only=True):
    user_id: Id | None = None


class Ticket(msgspec.Struct):
    """Opens one user's stream until `expires_at`, and is good for nothing else."""

    ticket: str
    expires_at: datetime
