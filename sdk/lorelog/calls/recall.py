"""What an agent asks for as a session starts and goes on."""

from typing import Literal, Unpack
from uuid import UUID

from lorelog.calls.arguments import Paging
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.recall import Profile, Recall, Trace
from lorelog_schemas.api.wire import Page


class Recalling(Caller):
    @call
    def profile(self, *, user_id: str | None = None) -> Steps[Profile]:
        """Who the user is, what they prefer and what they did last."""
        return self._get("/v1/profile", Profile, user_id=self._user(user_id))

    @call
    def recall(
        self,
        query: str = "",
        *,
        user_id: str | None = None,
        max_tokens: int | None = None,
        language: Literal["zh", "en"] | None = None,
    ) -> Steps[Recall]:
        """What a request refers to. Its `context` is ready for the prompt."""
        return self._ask(
            "/v1/recall", Recall, user_id=self._user(user_id), query=query, max_tokens=max_tokens, language=language
        )

    @call
    def traces(
        self, *, user_id: str | None = None, trace_id: UUID | str | None = None, **paging: Unpack[Paging]
    ) -> Steps[Page[Trace]]:
        """A page of past recalls, newest first, each with its candidates."""
        return self._get("/v1/traces", Page[Trace], user_id=self._user(user_id), trace_id=trace_id, **paging)
