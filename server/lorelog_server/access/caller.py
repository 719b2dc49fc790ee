"""Who is asking."""

from datetime import datetime
from typing import Literal

import msgspec

from lorelog_schemas.events import Tenant


class Caller(msgspec.Struct, frozen=True, kw_only=True):
    """All of it comes from the credential."""

    tenant: Tenant
    kind: Literal["key", "token", "oidc"]
    credential: str  # the id of the key, of a token's key, or of the OIDC provider
    roles: tuple[str, ...]
    scopes: tuple[str, ...] | None  # None: all
    user_id: str | None = None
    expires_at: datetime | None = None
