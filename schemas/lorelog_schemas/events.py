"""The event, and the tenant whose defaults complete it."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec

MAX_EVENT_BYTES = 1_000_000  # just under Kafka's default limit
MAX_ID_LENGTH = 512  # four bytes a character still fit a B-tree entry
MAX_DEPTH = 64
DEFAULT_SCOPE = "general"
RESERVED_PREFIX = "memory."

KNOWLEDGE_TYPES = frozenset({"profile", "preference", "preference_signal", "fact"})
PERSONAL_TYPES = KNOWLEDGE_TYPES | {"message", "note"}

Id = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Label = Annotated[str, msgspec.Meta(min_length=1, max_length=128)]


class Event(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """Something that a user did or said. `decoding.decode` reads one, and `rules.normalize` completes it."""

    event_id: Id
    tenant_id: Id
    user_id: Id
    action_type: Label
    timestamp: datetime
    target_id: Id | None = None
    status: Label | None = None
    amount: Decimal | None = None
    currency: Label | None = None
    text: Annotated[str, msgspec.Meta(min_length=1)] | None = None
    session_id: Id | None = None
    scope: Label = DEFAULT_SCOPE
    metadata: dict[str, Any] = {}


class Tenant(msgspec.Struct, frozen=True):
    id: int  # internal, and never reused
    name: str  # what events call `tenant_id`
    zone: ZoneInfo
    currency: str | None = None
