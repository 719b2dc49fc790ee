"""The notice that a person's memory has changed."""

from datetime import datetime

import msgspec

DERIVED = "memory.derived"
FORGOTTEN = "memory.forgotten"
LINKED = "memory.linked"
UNLINKED = "memory.unlinked"
ERASED = "memory.erased"


class Change(msgspec.Struct, gc=False):
    """Holds no text, amount or metadata. `person` and `version` together name one change."""

    event_id: str | None
    tenant_id: str
    user_id: str | None
    person: str
    type: str
    target_id: str | None
    status: str | None
    timestamp: datetime
    version: int


def change_key(tenant_id: str, person: str) -> bytes:
    """The Kafka key, which keeps one person's changes in order."""
    return f"{tenant_id}/{person}".encode()
