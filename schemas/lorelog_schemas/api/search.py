"""Searching one person's memory."""

from typing import Annotated

import msgspec

from lorelog_schemas.api.actions import Action, Filters
from lorelog_schemas.api.wire import Limit
from lorelog_schemas.events import Id

MAX_QUERY_LENGTH = 100_000
Certainty = Annotated[
    float, msgspec.Meta(ge=0, le=1, description="(1 + cosine) / 2. Takes the place of the calibrated relevance gate.")
]


class SearchRequest(Filters, kw_only=True):
    """Give one of `query`, `like_event_id` and `like_target_id`."""

    user_id: Id | None = None
    query: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_QUERY_LENGTH)] | None = None
    like_event_id: Id | None = None
    like_target_id: Id | None = None
    limit: Limit = 10
    min_certainty: Certainty | None = None
    rerank: bool = False


class SearchHit(Action):
    """An event. If it has no text, `text` is a summary of its fields. Scores compare only within one answer."""

    score: float
    certainty: float | None  # None if it was found by its words or its conversation alone


class SearchResult(msgspec.Struct):
    """`degraded` says that some memories could be found by keyword only, or that the reranker failed."""

    found: bool
    degraded: bool
    items: list[SearchHit]
