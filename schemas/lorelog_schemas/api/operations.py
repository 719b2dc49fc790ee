"""The pipeline, as a tenant's admin sees it."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from lorelog_schemas.api.wire import Cursor, Request

LetterKind = Literal["invalid", "unknown_tenant", "conflict"]
LetterId = Annotated[int, msgspec.Meta(ge=1, le=2**53)]


class TenantStatus(msgspec.Struct):
    """The lag and the notifications are those of the whole installation. What could not be read is null."""

    lag: int | None
    oldest_waiting_seconds: float | None
    events: int | None
    dead_letters: int | None
    pending_notifications: int | None
    pending_embeddings: int | None
    pending_derivations: int | None
    pending_extractions: int | None
    failed_extractions: int | None
    problems: list[str]


class LettersRequest(Request, kw_only=True):
    kind: LetterKind | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 50  # Each may have a megabyte.
    cursor: Cursor | None = None


class Letter(msgspec.Struct):
    """A record that could not be stored. Bytes that are not UTF-8 are shown as U+FFFD."""

    id: int
    published_at: datetime
    kind: LetterKind
    reason: str
    record: str | None


class LetterSelection(Request, kw_only=True):
    """Give `ids` or `kind`, or else set `all`."""

    ids: Annotated[list[LetterId], msgspec.Meta(min_length=1, max_length=10_000)] | None = None
    kind: LetterKind | None = None
    all: bool = False


class Replayed(msgspec.Struct):
    """How many had each outcome. Those that failed again stay."""

    stored: int
    duplicate: int
    dead_letter: int
    erased: int


class Discarded(msgspec.Struct):
    discarded: int
