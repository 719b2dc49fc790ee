"""The audit log."""

from datetime import datetime
from typing import Literal

import msgspec

from lorelog_schemas.api.wire import Cursor, Limit, Request, Time
from lorelog_schemas.events import Id, Label

Verdict = Literal["allowed", "refused"]


class AuditRequest(Request, kw_only=True):
    """`user_id` is whose memory was concerned, and `actor` the user who asked."""

    user_id: Id | None = None
    actor: Id | None = None
    credential: Label | None = None
    action: Label | None = None
    outcome: Verdict | None = None
    since: Time | None = None
    until: Time | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class AuditRecord(msgspec.Struct):
    """Users are looked up when the log is read, so someone who has been erased is no longer named."""

    timestamp: datetime
    credential: str
    roles: list[str]
    actor: str | None
    action: str
    outcome: Verdict
    user_ids: list[str]
    item: str | None
    count: int | None
