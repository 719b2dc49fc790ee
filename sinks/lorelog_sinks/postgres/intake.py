"""The work on a batch that needs no lock: decoding, checking, hashing and encoding each record, without raising.

Events are turned into bytes a few hundred at a time, while they are in the processor's cache. A whole batch of them
would be read from main memory in each later pass, which costs more than the passes do.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime
from typing import Literal

import msgspec

from lorelog_schemas.changes import Happening, decode_happening, encode_happenings
from lorelog_schemas.decoding import Origin
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import KNOWLEDGE_TYPES, Event, Tenant
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.records import Record
from lorelog_schemas.rules import MAX_AHEAD, content, normalize
from lorelog_schemas.searchable import is_searchable
from lorelog_schemas.sources.reader import Reader
from lorelog_sinks.postgres.copying import encode_cells
from lorelog_sinks.postgres.people import Name

Kind = Literal["invalid", "unknown_tenant", "conflict"]
Month = tuple[int, int]


class Author(msgspec.Struct, eq=False, gc=False):
    """An external id. A batch has one object for each."""

    tenant: int
    tenant_id: str
    user_id: str
    uid: int = 0

    @property
    def name(self) -> Name:
        return self.tenant, self.user_id


class Candidate(msgspec.Struct, gc=False):
    """A valid event, which may yet turn out to be erased, a duplicate or a conflict."""

    record: Record
    author: Author
    key: bytes
    digest: bytes
    timestamp: datetime
    month: Month
    searchable: bool
    knowledge: bool
    cells: bytes = b""  # of user_actions, from `occurred_at` on
    happening: bytes = b""

    def origin(self) -> Origin:
        event = decode_happening(self.happening)
        return Origin(self.author.tenant_id, self.author.user_id, event.event_id, self.timestamp, event.type)


class Refusal(msgspec.Struct, gc=False):
    """A record on its way to the dead letters."""

    record: Record
    kind: Kind
    reason: str
    origin: Origin


class Intake:
    def __init__(self, hasher: Hasher, summarized_types: Container[str]) -> None:
        self._hasher = hasher
        self._summarized = summarized_types
        self.candidates: list[Candidate] = []
        self.refusals: list[Refusal] = []
        self.authors: defaultdict[int, dict[str, Author]] = defaultdict(dict)  # by tenant and external id
        self.months: dict[Month, Month] = {}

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
        key, digest, authors, months = self._hasher.event, self._hasher.content, self.authors, self.months
        admitted, rows, happenings = [], [], []
        for record, e in decoded:
            if (tenant := tenants.get(e.tenant_id)) is None:
                self._refuse(record, e, "unknown_tenant", f"`tenant_id` names no tenant: `{e.tenant_id}`")
                continue
            try:
                metadata = normalize(e, tenant, latest)
            except Rejected as error:
                self._refuse(record, e, "invalid", str(error))
                continue
            users, at, kind = authors[tenant.id], e.timestamp, e.action_type
            if (author := users.get(e.user_id)) is None:
                author = users[e.user_id] = Author(tenant.id, tenant.name, e.user_id)
            month, searchable = (at.year, at.month), is_searchable(e, self._summarized)
            admitted.append(
                Candidate(record, author, key(tenant.name, e.event_id), digest(content(e, metadata)), at,
                          months.setdefault(month, month), searchable, kind in KNOWLEDGE_TYPES)
            )  # fmt: skip
            rows.append(
                (at, tenant.id, searchable, e.event_id, kind, e.target_id, e.status, e.amount, e.currency, e.text,
                 e.session_id, e.scope, metadata.decode() if e.metadata else None)
            )  # fmt: skip
            happenings.append(Happening(e.event_id, kind, e.target_id, e.status, at))
        for candidate, cells, happening in zip(
            admitted, encode_cells(rows), encode_happenings(happenings), strict=True
        ):
            candidate.cells, candidate.happening = cells, happening
        self.candidates += admitted

    def _refuse(self, record: Record, event: Event, kind: Kind, reason: str) -> None:
        origin = Origin(event.tenant_id, event.user_id, event.event_id, event.timestamp, event.action_type)
        self.refusals.append(Refusal(record, kind, reason, origin))
