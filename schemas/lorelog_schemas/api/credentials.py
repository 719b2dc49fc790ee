"""API keys, user tokens, and who a credential is."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec

from lorelog_schemas.api.wire import Cursor, Limit, Request
from lorelog_schemas.events import Id, Label

KeyRole = Literal["admin", "agent", "approver", "producer"]
Scopes = Annotated[list[Label], msgspec.Meta(min_length=1, max_length=1000)]


class KeyRequest(Request, kw_only=True):
    """Without `scopes` a key reaches `general` alone. An admin key reaches all."""

    role: KeyRole
    scopes: Scopes | None = None
    all_scopes: bool = False
    name: Label | None = None


class Key(msgspec.Struct):
    """`scopes` is null for all."""

    key_id: str
    name: str | None
    role: str
    scopes: list[str] | None
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    """The only time that `api_key` is shown."""

    api_key: str


class KeysRequest(Request, kw_only=True):
    limit: Limit = 100
    cursor: Cursor | None = None


class RevokeRequest(Request, kw_only=True):
    key_id: Label


class TokenRequest(Request, kw_only=True):
    """`scopes` narrows the token to some of the key's own."""

    user_id: Id
    expires_in: Annotated[int, msgspec.Meta(ge=1, le=86_400, description="Seconds.")] = 3600
    scopes: Scopes | None = None


class Token(msgspec.Struct):
    token: str
    expires_at: datetime
    user_id: str
    scopes: list[str] | None


class Me(msgspec.Struct):
    tenant_id: str
    timezone: str
    currency: str | None
    kind: Literal["key", "token", "oidc"]
    credential: str
    roles: list[str]
    scopes: list[str] | None
    user_id: str | None
    expires_at: datetime | None
