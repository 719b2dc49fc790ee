"""Writing events, and what became of them."""

from typing import Literal

import msgspec

from lorelog_schemas.api.wire import Request
from lorelog_schemas.events import Id

MAX_BATCH = 10_000
MAX_VALUES = 1_000_000  # in a body, by `count_values`
Status = Literal["accepted", "stored", "duplicate", "conflict", "rejected", "erased"]


class WriteRequest(Request, kw_only=True):
    wait: bool = False


class Outcome(msgspec.Struct, gc=False):
    """`accepted` means that Kafka has the event, and that its final status is not yet known."""

    event_id: str | None
    status: Status
    reason: str | None = None


class Written(msgspec.Struct):
    """One item for each event, in the order sent."""

    items: list[Outcome]


class FateRequest(Request, kw_only=True):
    event_id: Id
    user_id: Id | None = None


class Fate(msgspec.Struct):
    """`conflicts` counts the dead letters that came later with the same id and other content."""

    event_id: str
    status: Literal["stored", "rejected", "erased"]
    reason: str | None = None
    conflicts: int = 0


def count_values(body: bytes) -> int:
    """Its commas and opening brackets, which bound the JSON values in it without parsing."""
    return sum(map(body.count, b",[{"))
