"""Credentials, the audit log and the pipeline."""

from collections.abc import Sequence
from typing import Unpack

from lorelog.calls.arguments import Paging, Time
from lorelog.exchange import Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.audit import AuditRecord, Verdict
from lorelog_schemas.api.credentials import Key, KeyRole, Me, NewKey, Token
from lorelog_schemas.api.operations import Discarded, Letter, LetterKind, Replayed, TenantStatus
from lorelog_schemas.api.wire import Page


class Administration(Caller):
    @call
    def me(self) -> Steps[Me]:
        """Who the credential is."""
        return self._get("/v1/me", Me)

    @call
    def create_token(
        self, user_id: str | None = None, *, expires_in: int | None = None, scopes: Sequence[str] | None = None
    ) -> Steps[Token]:
        """Exchanges an agent's or an admin's key for a token that is bound to one user."""
        return self._ask("/v1/tokens", Token, user_id=self._user(user_id), expires_in=expires_in, scopes=scopes)

    @call
    def create_key(
        self, role: KeyRole, *, scopes: Sequence[str] | None = None, all_scopes: bool = False, name: str | None = None
    ) -> Steps[NewKey]:
        """Creates an API key. Its secret is shown this once."""
        return self._change("/v1/keys", NewKey, role=role, scopes=scopes, all_scopes=all_scopes, name=name)

    @call
    def keys(self, **paging: Unpack[Paging]) -> Steps[Page[Key]]:
        """A page of the tenant's keys, oldest first."""
        return self._get("/v1/keys", Page[Key], **paging)

    @call
    def revoke_key(self, key_id: str) -> Steps[Key]:
        """Revokes a key, and the tokens that it was exchanged for."""
        return self._delete("/v1/keys", Key, key_id=key_id)

    @call
    def audit(
        self,
        *,
        user_id: str | None = None,
        actor: str | None = None,
        credential: str | None = None,
        action: str | None = None,
        outcome: Verdict | None = None,
        since: Time | None = None,
        until: Time | None = None,
        **paging: Unpack[Paging],
    ) -> Steps[Page[AuditRecord]]:
        """A page of the audit log. `user_id` is whose memory was concerned, and `actor` the user who asked."""
        return self._get(
            "/v1/audit",
            Page[AuditRecord],
            user_id=self._user(user_id),
            actor=actor,
            credential=credential,
            action=action,
            outcome=outcome,
            since=since,
            until=until,
            **paging,
        )

    @call
    def status(self) -> Steps[TenantStatus]:
        """The backlog of each stage."""
        return self._get("/v1/status", TenantStatus)

    @call
    def dead_letters(self, *, kind: LetterKind | None = None, **paging: Unpack[Paging]) -> Steps[Page[Letter]]:
        """A page of the records that could not be stored."""
        return self._get("/v1/dead-letters", Page[Letter], kind=kind, **paging)

    @call
    def replay_dead_letters(
        self, ids: Sequence[int] | None = None, *, kind: LetterKind | None = None, all: bool = False
    ) -> Steps[Replayed]:
        """Tries to store dead letters again."""
        return self._change("/v1/dead-letters/replay", Replayed, ids=ids, kind=kind, all=all)

    @call
    def discard_dead_letters(
        self, ids: Sequence[int] | None = None, *, kind: LetterKind | None = None, all: bool = False
    ) -> Steps[Discarded]:
        """Deletes dead letters."""
        return self._change("/v1/dead-letters/discard", Discarded, ids=ids, kind=kind, all=all)
