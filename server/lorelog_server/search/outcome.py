"""What a search found, and what it made of each candidate."""

from typing import Any, Literal

import msgspec

from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.search import SearchHit, SearchResult
from lorelog_sinks.vectors.interface import Key

Verdict = Literal["kept", "not_relevant", "below_certainty", "past_limit"]


class Candidate(msgspec.Struct):
    key: Key
    action: Action
    text: str  # its own, or a summary of its fields
    score: float
    certainty: float | None  # None if it is not among the nearest in meaning
    keyword: float  # the parts of the score that come from its words,
    context: float  # and from its conversation
    verdict: Verdict
    before: Action | None = None  # the turn before it; loaded only for the reranker

    def hit(self) -> SearchHit:
        fields: dict[str, Any] = msgspec.structs.asdict(self.action) | {"text": self.text}
        return SearchHit(**fields, score=self.score, certainty=self.certainty)


class Outcome(msgspec.Struct):
    kept: list[Candidate] = []
    dropped: list[Candidate] = []  # the best of them, if the search was asked to explain
    degraded: bool = False
    reason: str = ""  # why nothing was found

    @property
    def found(self) -> bool:
        return bool(self.kept)

    def result(self) -> SearchResult:
        return SearchResult(self.found, self.degraded, [candidate.hit() for candidate in self.kept])
