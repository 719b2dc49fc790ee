"""What has been derived about a person."""

from typing import Unpack

from lorelog.calls.arguments import Paging, Time
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.knowledge import Fact, FactKind, Habit, Preference
from lorelog_schemas.api.wire import Page


class Versions(Paging, total=False):
    """By default those valid now. `history` adds the superseded and the expired."""

    scope: str | None
    as_of: Time | None
    history: bool | None


class Knowledge(Caller):
    @call
    def preferences(
        self, *, user_id: str | None = None, category: str | None = None, **versions: Unpack[Versions]
    ) -> Steps[Page[Preference]]:
        """A page of preferences, at any confidence."""
        user_id = self._user(user_id)
        return self._get("/v1/preferences", Page[Preference], user_id=user_id, category=category, **versions)

    @call
    def facts(
        self,
        query: str | None = None,
        *,
        user_id: str | None = None,
        entity: str | None = None,
        depth: int | None = None,
        subject: str | None = None,
        predicate: str | None = None,
        kind: FactKind | None = None,
        **versions: Unpack[Versions],
    ) -> Steps[Page[Fact]]:
        """A page of facts: all, those that match `query` best, or those within `depth` steps of `entity`."""
        return self._get(
            "/v1/facts",
            Page[Fact],
            user_id=self._user(user_id),
            query=query,
            entity=entity,
            depth=depth,
            subject=subject,
            predicate=predicate,
            kind=kind,
            **versions,
        )

    @call
    def habits(
        self, *, user_id: str | None = None, scope: str | None = None, action_type: str | None = None
    ) -> Steps[Page[Habit]]:
        """What the person usually does, and when."""
        return self._get("/v1/habits", Page[Habit], user_id=self._user(user_id), scope=scope, action_type=action_type)
