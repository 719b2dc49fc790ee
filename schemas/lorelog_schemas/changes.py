"""The notice that a person's memory has changed."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

DERIVED = "memory.derived"
FORGOTTEN = "memory.forgotten"
LINKED = "memory.linked"
UNLINKED = "memory.unlinked"
ERASED = "memory.erased"
_encoder = msgspec.json.Encoder()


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


class Happening(msgspec.Struct, gc=False):
    """The fields of a `Change` that the event alone decides, which ingest encodes before it takes any lock."""

    event_id: str
    type: str
    target_id: str | None
    status: str | None
    timestamp: datetime


def change_opening(tenant_id: str, user_id: str, person: str) -> bytes:
    """With a version's digits, a comma and an encoded `Happening`, it makes a `Change` in JSON."""
    return _encoder.encode({"tenant_id": tenant_id, "user_id": user_id, "person": person, "version": 0})[:-2]


def encode_happenings(happenings: Sequence[Happening]) -> list[bytes]:
    """Each without its opening brace."""
    return _encoder.encode_lines(happenings)[1:-1].split(b"\n{") if happenings else []


def decode_happening(encoded: bytes) -> Happening:
    return msgspec.json.decode(b"{" + encoded, type=Happening)
