"""Linked identities, forgetting and erasure."""

from typing import Unpack

from lorelog.calls.arguments import OneOf, Paging
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.privacy import Forgotten, Identities, Receipt
from lorelog_schemas.api.wire import Page


class Privacy(Caller):
    @call
    def identities(self, *, user_id: str | None = None) -> Steps[Identities]:
        """All ids of one person."""
        return self._get("/v1/identities", Identities, user_id=self._user(user_id))

    @call
    def link(self, user_id: str, other_id: str) -> Steps[Identities]:
        """Makes one person of two ids. Neither need be known yet."""
        return self._ask("/v1/identities/link", Identities, user_id=user_id, other_id=other_id)

    @call
    def unlink(self, user_id: str, other_id: str) -> Steps[Identities]:
        """Takes `other_id` out of the person, with the events that came under it."""
        return self._change("/v1/identities/unlink", Identities, user_id=user_id, other_id=other_id)

    @call
    def forget(
        self,
        event_id: OneOf | None = None,
        *,
        target_id: str | None = None,
        action_type: str | None = None,
        user_id: str | None = None,
    ) -> Steps[Forgotten]:
        """Forgets events for good, by their ids or their target, with all that was derived from them."""
        send = self._ask if target_id is None else self._change  # A target may have newer events by then.
        choice = {"event_id": event_id, "target_id": target_id, "action_type": action_type}
        return send("/v1/forget", Forgotten, user_id=self._user(user_id), **choice)

    @call
    def erase(self, user_id: str) -> Steps[Receipt]:
        """Erases a person, with all linked ids."""
        return self._change("/v1/erase", Receipt, user_id=user_id)

    @call
    def erase_tenant(self, *, confirm: str) -> Steps[Receipt]:
        """Erases the tenant, whose name `confirm` must be. All its credentials end, this one too."""
        return self._change("/v1/erase/tenant", Receipt, confirm=confirm)

    @call
    def erasures(self, *, receipt_id: str | None = None, **paging: Unpack[Paging]) -> Steps[Page[Receipt]]:
        """A page of the receipts of erasures and of forgetting, newest first."""
        return self._get("/v1/erasures", Page[Receipt], receipt_id=receipt_id, **paging)
