"""The work on a batch that needs no lock: decoding, checking and hashing each record, without raising."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Literal

import msgspec

from lorelog_schemas.decoding import Origin
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event, Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Record
from lorelog_schemas.rules import MAX_AHEAD, content, normalize
from lorelog_schemas.sources.reader import Reader

Kind = Literal["invalid", "unknown_tenant", "conflict"]


class Candidate(msgspec.Struct, gc=False):
    """A valid event, which may yet turn out to be erased, a duplicate or a conflict."""

    record: Record
    event: Event
    tenant: int
    key: bytes
    digest: bytes
    metadata: bytes
    uid: int = 0


class Refusal(msgspec.Struct, gc=False):
    """A record on its way to the dead letters."""

    record: Record
    kind: Kind
    reason: str
    origin: Origin


class Intake:
    def __init__(self, hasher: Hasher) -> None:
        self._hasher = hasher
        self.candidates: list[Candidate] = []
        self.refusals: list[Refusal] = []

    def decode(self, reader: Reader, records: Iterable[Record]) -> list[tuple[Record, Event]]:
        decoded, quickly = [], reader.decode_quickly
        for record in records:
            try:
                decoded.append((record, quickly(record.value) or reader.decode(record)))
            except Rejected as error:
                self.refusals.append(Refusal(record, "invalid", str(error), reader.origin(record)))
        return decoded

    def admit(self, decoded: Iterable[tuple[Record, Event]], tenants: Mapping[str, Tenant]) -> None:
        latest = datetime.now(UTC) + MAX_AHEAD
        key, digest, add = self._hasher.event, self._hasher.content, self.candidates.append
        for record, event in decoded:
            if (tenant := tenants.get(event.tenant_id)) is None:
                reason = f"`tenant_id` names no tenant: `{event.tenant_id}`"
                self.refusals.append(refuse(record, event, "unknown_tenant", reason))
                continue
            try:
                metadata = normalize(event, tenant, latest)
            except Rejected as error:
                self.refusals.append(refuse(record, event, "invalid", str(error)))
                continue
            hashes = key(tenant.name, event.event_id), digest(content(event, metadata))
            add(Candidate(record, event, tenant.id, *hashes, metadata))


def refuse(record: Record, event: Event, kind: Kind, reason: str) -> Refusal:
    origin = Origin(event.tenant_id, event.user_id, event.event_id, event.timestamp, event.action_type)
    return Refusal(record, kind, reason, origin)
