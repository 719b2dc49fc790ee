"""The start of a session: the profile, what a request refers to, and the trace of how that was chosen."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec

from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.knowledge import Confirmation, Fact, Habit, Preference
from lorelog_schemas.api.wire import Cursor, Request
from lorelog_schemas.events import Id

MAX_REQUEST_LENGTH = 20_000
Reason = Literal[
    "kept", "shortened", "over_budget", "repeated", "same_case", "recalled_text", "not_relevant", "below_certainty",
    "past_limit",
]  # fmt: skip


class ProfileRequest(Request, kw_only=True):
    user_id: Id | None = None


class Profile(msgspec.Struct, kw_only=True):
    """`preferences` and `facts` may be stated as known. `cursor` is where to follow changes from."""

    person: str | None
    alias: str | None
    attributes: dict[str, Any]
    preferences: list[Preference]
    facts: list[Fact]
    habits: list[Habit]
    needs_confirmation: list[Confirmation]
    recent: list[Action]
    cursor: str


class RecallRequest(Request, kw_only=True):
    user_id: Id | None = None
    query: Annotated[str, msgspec.Meta(max_length=MAX_REQUEST_LENGTH, description="What the user said.")] = ""
    max_tokens: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 2000
    language: Annotated[Literal["zh", "en"], msgspec.Meta(description="By default the request's.")] | None = None


class Recalled(Action):
    """An event that the prompt block cites."""

    kind: Literal["timeline", "period", "similar", "relevant", "recent"]
    score: float | None


class Recall(msgspec.Struct, kw_only=True):
    """`found` says whether any event or fact bears on the request. An unknown user leaves no trace."""

    context: str
    tokens: int
    language: Literal["zh", "en"]
    found: bool
    degraded: bool
    items: list[Recalled]
    preferences: list[Preference]
    facts: list[Fact]
    habits: list[Habit]
    needs_confirmation: list[Confirmation]
    trace_id: UUID | None


class TracesRequest(Request, kw_only=True):
    user_id: Id | None = None
    trace_id: UUID | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=100)] = 10
    cursor: Cursor | None = None


class TraceScores(msgspec.Struct, kw_only=True):
    """For what is derived, `score` is its confidence."""

    score: float | None = None
    certainty: float | None = None
    keyword: float | None = None


class TraceCandidate(TraceScores, kw_only=True):
    """`event` is the memory, or for what is derived the latest of its `sources`."""

    kind: str
    event_id: str
    in_prompt: bool
    reason: Reason
    tokens: int
    sources: list[str]
    event: Action


class Trace(msgspec.Struct, kw_only=True):
    """`withheld` counts candidates that were removed since. `query` is null once the user has forgotten anything."""

    trace_id: UUID
    at: datetime
    query: str | None
    language: str
    max_tokens: int
    tokens: int
    found: bool
    degraded: bool
    milliseconds: float
    candidates: list[TraceCandidate]
    withheld: int
